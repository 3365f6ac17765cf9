#pragma once

#include "ir/KernelPlan.h"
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

  /// Merges distinct groups into the first, unless that would make a cycle or `object` refuses.
  std::optional<Refusal> merge(llvm::ArrayRef<int> parts,
                               llvm::function_ref<std::optional<Refusal>()> object);

  /// The groups, each after those that it reads from.
  std::vector<int> schedule() const;

private:
  std::variant<std::vector<int>, Refusal> findBetween(llvm::ArrayRef<int> parts,
                                                      bool isForward) const;

  std::span<const FlowNode> nodes;
  std::vector<std::vector<int>> producers, members;
  std::vector<int> groups;
  std::vector<int> ranks; // A topological order of the groups.
};

} // namespace plait
