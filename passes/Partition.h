#pragma once

#include "passes/PostDominators.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace plait {

/// Divides a dataflow graph into groups that can run one after another. A group is known by the
/// number of one of its nodes, and at first each node is a group.
class Partition {
public:
  explicit Partition(std::span<const FlowNode> nodes);

  int groupOf(int node) const { return groups[node]; }
  const std::vector<int> &membersOf(int group) const { return members[group]; }
  const std::vector<int> &producersOf(int node) const { return producers[node]; }

  /// Merges distinct groups into the first, unless that would make a cycle or `isWanted` says no.
  bool merge(llvm::ArrayRef<int> parts, llvm::function_ref<bool()> isWanted);

  /// The groups, each after those that it reads from.
  std::vector<int> schedule() const;

private:
  std::optional<std::vector<int>> findBetween(llvm::ArrayRef<int> parts, bool isForward) const;

  std::span<const FlowNode> nodes;
  std::vector<std::vector<int>> producers, members;
  std::vector<int> groups;
  std::vector<int> ranks; // A topological order of the groups.
};

} // namespace plait
