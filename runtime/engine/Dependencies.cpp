#include "runtime/engine/Dependencies.h"

#include <algorithm>

namespace plait::engine {

void Dependencies::forEach(AddressRange range, auto action) {
  for (auto at = stretches.lower_bound(range.begin); at != stretches.end() && at->first < range.end;
       ++at)
    action(at->second);
}

void Dependencies::add(Task &task) {
  std::vector<Task *> predecessors;
  try {
    predecessors = findPredecessors(task);
    for (Task *predecessor : predecessors)
      makeRoom(predecessor->successors, predecessor->successors.size() + 1);
  } catch (...) {
    remove(task);
    throw;
  }
  for (Task *predecessor : predecessors)
    predecessor->successors.push_back(&task);
  task.blockers = predecessors.size();
  for (size_t i = 0; i < task.ranges.size(); ++i)
    if (task.accesses[i].writes())
      forEach(task.ranges[i], [&](Stretch &stretch) {
        stretch.writer = &task;
        stretch.readers.clear();
      });
}

/// It also enters the task among the readers, since that may throw.
std::vector<Task *> Dependencies::findPredecessors(Task &task) {
  std::vector<Task *> found;
  for (size_t i = 0; i < task.ranges.size(); ++i) {
    cover(task.ranges[i]);
    forEach(task.ranges[i], [&, &access = task.accesses[i]](Stretch &stretch) {
      if (stretch.writer)
        found.push_back(stretch.writer);
      if (access.use != Use::Read)
        found.insert(found.end(), stretch.readers.begin(), stretch.readers.end());
      if (!access.writes())
        stretch.readers.insert(&task);
    });
  }
  std::erase(found, &task);
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

void Dependencies::remove(Task &task) noexcept {
  for (AddressRange range : task.ranges)
    for (auto at = stretches.lower_bound(range.begin);
         at != stretches.end() && at->first < range.end;) {
      Stretch &stretch = at->second;
      if (stretch.writer == &task)
        stretch.writer = nullptr;
      stretch.readers.erase(&task);
      at = stretch.writer || !stretch.readers.empty() ? std::next(at) : stretches.erase(at);
    }
}

void Dependencies::cover(AddressRange range) {
  splitAt(range.begin);
  splitAt(range.end);
  auto at = stretches.lower_bound(range.begin);
  for (uintptr_t done = range.begin; done < range.end; done = at++->second.end)
    if (at == stretches.end() || at->first > done)
      at = stretches.emplace_hint(
          at, done, Stretch{at == stretches.end() ? range.end : std::min(at->first, range.end)});
}

void Dependencies::splitAt(uintptr_t address) {
  auto after = stretches.lower_bound(address);
  if (after == stretches.begin())
    return;
  if (Stretch &whole = std::prev(after)->second; whole.end > address) {
    stretches.emplace_hint(after, address, whole);
    whole.end = address;
  }
}

} // namespace plait::engine
