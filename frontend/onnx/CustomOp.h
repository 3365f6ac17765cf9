// What a user's function is told about a node of an op that it stands for.
#pragma once

#include "frontend/array/Array.h"
#include "frontend/onnx/Options.h"

namespace plait {

struct CustomNode {
  using Attribute = std::variant<int64_t, double, std::string, std::vector<int64_t>,
                                 std::vector<double>, std::vector<std::string>, Tensor>;

  array::Graph &graph;
  /// An input that the node leaves out is empty.
  std::vector<std::optional<array::Array>> inputs;
  std::map<std::string, Attribute> attributes;
  size_t outputCount = 0;

  /// An object. A tensor is the list of its elements, and a number that is not finite is a string.
  std::string attributesAsJson() const;
};

/// An op that calls the native function `name`, with the node's inputs and its attributes as JSON.
/// An input that the node leaves out is an empty f32 vector. Of what `shapeRule` traces, only the
/// types count.
CustomOp callingBack(std::string name, CustomOp shapeRule);

} // namespace plait
