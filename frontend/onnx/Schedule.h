// Which nodes of a graph to convert, and in what order.
#pragma once

#include <onnx/onnx_pb.h>
#include <span>

namespace plait::importer {

using NodeList = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// The nodes that `outputs` need, each after those that it reads, and otherwise in the file's
/// order.
std::vector<const onnx::NodeProto *> schedule(const NodeList &nodes,
                                              std::span<const std::string> outputs);

std::vector<std::string> outputNamesOf(const onnx::GraphProto &graph);

/// The node's name, or else that of its first output.
std::string labelOf(const onnx::NodeProto &node);

} // namespace plait::importer
