#pragma once

#include "runtime/TensorView.h"

#include <bit>
#include <map>

namespace plait::engine {

/// Orders ranges by the magnitude of their length, and then by address. Within one magnitude, those
/// that may reach a given address are then neighbours.
struct ByMagnitude {
  static int of(AddressRange range) { return std::bit_width(range.end - range.begin); }
  bool operator()(AddressRange a, AddressRange b) const {
    return std::pair(of(a), a.begin) < std::pair(of(b), b.begin);
  }
};

/// Values under ranges that are not empty, and that may overlap.
template <typename T> using RangeMap = std::multimap<AddressRange, T, ByMagnitude>;

/// The first entry from `at` on that overlaps `range`, or the end.
template <typename T>
auto findOverlap(RangeMap<T> &map, typename RangeMap<T>::iterator at, AddressRange range) {
  while (at != map.end() && !at->first.overlaps(range)) {
    uintptr_t bound = uintptr_t{1} << ByMagnitude::of(at->first); // Above the entry's length.
    uintptr_t earliest = range.begin - std::min(range.begin, bound);
    if (at->first.begin < earliest)
      at = map.lower_bound({earliest, earliest + bound / 2});
    else if (at->first.begin >= range.end)
      at = map.lower_bound({0, bound});
    else
      ++at;
  }
  return at;
}

} // namespace plait::engine
