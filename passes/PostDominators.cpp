#include "passes/PostDominators.h"

namespace plait {
namespace {

/// A tree that grows by leaves. Each node also points to a far ancestor, chosen as in a skew-binary
/// list, so that any ancestor is a logarithmic number of steps away.
class Tree {
public:
  Tree(size_t size, int root) : nodes(size) { nodes[root] = {root, root, 0}; }

  void addLeaf(int leaf, int parent) {
    const Node &up = nodes[parent], &far = nodes[up.far];
    bool areEqualLeaps = up.depth - far.depth == far.depth - nodes[far.far].depth;
    nodes[leaf] = {parent, areEqualLeaps ? far.far : parent, up.depth + 1};
  }

  int leastCommonAncestor(int a, int b) const {
    if (nodes[a].depth < nodes[b].depth)
      std::swap(a, b);
    while (nodes[a].depth > nodes[b].depth)
      a = nodes[nodes[a].far].depth < nodes[b].depth ? nodes[a].parent : nodes[a].far;
    while (a != b) {
      auto step = nodes[a].far == nodes[b].far ? &Node::parent : &Node::far;
      a = nodes[a].*step;
      b = nodes[b].*step;
    }
    return a;
  }

private:
  struct Node {
    int parent, far, depth;
  };
  std::vector<Node> nodes;
};

} // namespace

std::vector<std::optional<int>> findPostDominators(std::span<const FlowNode> nodes) {
  // The outside is the root, and so is its own ancestor: once there is no post-dominator, no later
  // consumer can bring one back.
  int outside = static_cast<int>(nodes.size());
  Tree tree(nodes.size() + 1, outside);
  std::vector<std::optional<int>> dominators(nodes.size());
  for (int node = outside - 1; node >= 0; --node) {
    const auto &[consumers, isOutput] = nodes[node];
    int parent = isOutput || consumers.empty() ? outside : consumers.front();
    for (int consumer : consumers)
      parent = tree.leastCommonAncestor(parent, consumer);
    tree.addLeaf(node, parent);
    if (parent != outside)
      dominators[node] = parent;
  }
  return dominators;
}

} // namespace plait
