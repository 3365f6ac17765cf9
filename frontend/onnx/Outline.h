// What two exports of one graph have in common, whatever they call their values.
#pragma once

#include <deque>
#include <onnx/onnx_pb.h>

namespace plait::importer {

/// An initializer, or the tensor of a Constant node.
struct StoredTensor {
  std::string name; ///< Unique in the model.
  const onnx::TensorProto *proto;
  bool isInitializer;
  /// Whether a layer reads it as a weight, bias or scale, so that it is likely to be trained.
  bool feedsLayer = false;
  /// Each reading of a stored tensor has a number, in an order that follows from the graph alone.
  std::vector<int64_t> uses = {};
};

struct Outline {
  std::deque<StoredTensor> tensors; ///< Those of the graph and its subgraphs, not of functions.
  /// Stands for the nodes that the outputs need, their attributes and their edges. It does not say
  /// what the stored tensors hold, nor which readings share one.
  std::string digest;
};

Outline outlineOf(const onnx::ModelProto &model);

/// The tensor of a Constant node, or null.
const onnx::TensorProto *constantOf(const onnx::NodeProto &node);

} // namespace plait::importer
