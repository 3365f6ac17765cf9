// The memory under each tensor handle, and the marks of failure on it. A mark belongs to memory,
// not to a handle, so that all handles over it see it. It goes with the last of them, so that it
// cannot fall on another tensor that is later given the same address.
#pragma once

#include "runtime/TensorView.h"
#include "runtime/c/Status.h"

#include <list>

namespace plait::engine {

struct Mark {
  AddressRange range;
  c::Failure failure;
};

/// Any thread may call its methods.
class Footprint {
public:
  explicit Footprint(const TensorView &tensor);
  Footprint(const Footprint &) = delete;
  Footprint &operator=(const Footprint &) = delete;
  ~Footprint();

  /// The earliest mark on any part of it.
  c::Failure failure() const;
  /// These take the room that they need from `spare`, which has a mark, and so cannot fail.
  void mark(const c::Failure &failure, std::list<Mark> &spare) const;
  void unmark(std::list<Mark> &spare) const;

  /// For a tensor with no elements, a byte of this object.
  const AddressRange range;

private:
  mutable const Footprint *previous = nullptr, *next = nullptr;
};

} // namespace plait::engine
