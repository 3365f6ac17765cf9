#pragma once

#include <optional>
#include <span>
#include <vector>

namespace plait {

/// A node of a dataflow graph whose nodes are numbered in topological order.
struct FlowNode {
  std::vector<int> consumers;
  bool isOutput = false;
};

/// For each node, the nearest other node that every path from it passes on its way out of the
/// graph. A path leaves the graph at an output, or at a node that has no consumers.
std::vector<std::optional<int>> findPostDominators(std::span<const FlowNode> nodes);

} // namespace plait
