// The memory under each tensor handle, and the marks of failure on it. A mark belongs to memory,
// not to a handle, so that all handles over it see it. It goes with the last of them, so that it
// cannot fall on another tensor that is later given the same address.
#pragma once

#include "runtime/c/Status.h"
#include "runtime/engine/RangeMap.h"

#include <variant>

namespace plait::engine {

using Marks = RangeMap<c::Failure>;

/// Any thread may call its methods.
class Footprint {
public:
  explicit Footprint(const TensorView &tensor);
  Footprint(const Footprint &) = delete;
  Footprint &operator=(const Footprint &) = delete;
  ~Footprint();

  /// That of a mark on any part of it.
  c::Failure failure() const;
  /// These cannot fail: a mark that they add is an entry of `spare`, which has at least one.
  void mark(const c::Failure &failure, Marks &spare) const;
  void unmark(Marks &spare) const;

  /// For a tensor with no elements, a byte of this object.
  const AddressRange range;

private:
  RangeMap<std::monostate>::iterator entry;
};

} // namespace plait::engine
