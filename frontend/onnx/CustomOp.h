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
};

} // namespace plait
