#pragma once

#include "runtime/engine/Task.h"

#include <map>
#include <set>

namespace plait::engine {

/// For each stretch of memory that unfinished tasks use: its last writer, and its readers since.
///
///   write A = [0, 8), read B = [4, 12)   gives   [0, 4): A   [4, 8): A, {B}   [8, 12): {B}
class Dependencies {
public:
  /// Makes `task` a successor of all that it must wait for, and counts them in `task.blockers`.
  /// Changes nothing if it throws.
  void add(Task &task);
  void remove(Task &task) noexcept;

private:
  struct Stretch {
    uintptr_t end;
    Task *writer = nullptr;
    std::set<Task *> readers;
  };

  std::vector<Task *> findPredecessors(Task &task);
  /// Splits and adds stretches until some of them make up exactly `range`.
  void cover(AddressRange range);
  void splitAt(uintptr_t address);
  void forEach(AddressRange range, auto action);

  std::map<uintptr_t, Stretch> stretches; ///< By where they begin.
};

/// After this, `push_back` cannot throw until `list` has `size` elements.
template <typename T> void makeRoom(std::vector<T> &list, size_t size) {
  if (list.capacity() < size)
    list.reserve(2 * size);
}

} // namespace plait::engine
