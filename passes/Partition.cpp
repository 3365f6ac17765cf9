// Keeps the groups in topological order as Pearce and Kelly do, so that a merge looks only at the
// groups that are ranked between its parts.
#include "passes/Partition.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace plait {

Partition::Partition(std::span<const FlowNode> nodes) : nodes(nodes), producers(nodes.size()) {
  for (int node = 0; node < std::ssize(nodes); ++node) {
    members.push_back({node});
    groups.push_back(node);
    ranks.push_back(node);
    for (int consumer : nodes[node].consumers)
      producers[consumer].push_back(node);
  }
}

/// The other groups, within the parts' range of ranks, that follow from the parts or lead to them.
std::variant<std::vector<int>, Refusal> Partition::findBetween(llvm::ArrayRef<int> parts,
                                                               bool isForward) const {
  int budget = 4096;
  auto [first, last] =
      std::ranges::minmax(llvm::map_to_vector(parts, [&](int part) { return ranks[part]; }));
  llvm::SetVector<int> found(parts.begin(), parts.end());
  for (size_t next = 0; next < found.size(); ++next)
    for (int node : members[found[next]])
      for (int neighbour : isForward ? nodes[node].consumers : producers[node]) {
        int group = groups[neighbour];
        if (--budget < 0)
          return Refusal{"too many ops lie between them to rule out a cycle"};
        if (next >= parts.size() && llvm::is_contained(parts, group))
          return Refusal{"another kernel has to run between them"};
        if (ranks[group] > first && ranks[group] < last)
          found.insert(group);
      }
  std::vector<int> others = found.getArrayRef().drop_front(parts.size());
  llvm::sort(others, [&](int a, int b) { return ranks[a] < ranks[b]; });
  return others;
}

std::optional<Refusal> Partition::merge(llvm::ArrayRef<int> parts,
                                        llvm::function_ref<std::optional<Refusal>()> object) {
  std::vector<int> before, after;
  for (bool isForward : {true, false}) {
    auto found = findBetween(parts, isForward);
    if (const auto *refusal = std::get_if<Refusal>(&found))
      return *refusal;
    (isForward ? after : before) = std::get<std::vector<int>>(std::move(found));
  }
  if (std::optional<Refusal> refusal = object())
    return refusal;

  std::vector<int> pool;
  for (int group : llvm::concat<const int>(before, parts, after))
    pool.push_back(ranks[group]);
  llvm::sort(pool);
  for (auto [group, rank] : llvm::zip(before, pool))
    ranks[group] = rank;
  for (auto [group, rank] : llvm::zip(llvm::reverse(after), llvm::reverse(pool)))
    ranks[group] = rank;
  ranks[parts.front()] = pool[pool.size() - after.size() - 1];

  for (int part : parts.drop_front())
    for (int node : std::exchange(members[part], {})) {
      groups[node] = parts.front();
      members[parts.front()].push_back(node);
    }
  return std::nullopt;
}

std::vector<int> Partition::schedule() const {
  std::vector<int> order;
  for (int node = 0; node < std::ssize(nodes); ++node)
    if (groups[node] == node)
      order.push_back(node);
  llvm::sort(order, [&](int a, int b) { return ranks[a] < ranks[b]; });
  return order;
}

} // namespace plait
