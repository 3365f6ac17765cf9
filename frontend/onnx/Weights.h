// The tensors that an ONNX model stores, as weights that can be replaced after compiling.
#pragma once

#include "frontend/onnx/Datum.h"
#include "frontend/onnx/Model.h"
#include "support/SourceWeights.h"

#include <optional>

namespace plait::importer {

/// Brings stored tensors into a graph, and records what becomes of each.
class WeightRecorder {
public:
  /// `keepsAll` is `ImportOptions::keepWeights`.
  WeightRecorder(Model &model, array::Graph &graph, bool keepsAll);
  ~WeightRecorder();

  /// The array for an initializer or for the tensor of a Constant node.
  Datum add(const onnx::TensorProto &proto);

  /// Call it once the whole model has been translated.
  SourceWeights describe() const;

private:
  struct State;
  std::unique_ptr<State> state;
};

/// The tensors of `model` under the names of those that stand in their places in `sources`. Throws
/// Error if its graph is another one, or if it has several values where `sources` has one weight.
std::map<std::string, Tensor, std::less<>> matchWeights(Model &model, const SourceWeights &sources);

} // namespace plait::importer
