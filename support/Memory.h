#pragma once

#include "support/Error.h"

namespace PLAIT_PUBLIC plait {

/// On the host or on a GPU.
class OutOfMemory : public Error {
public:
  using Error::Error;
};

/// Memory for a tensor's elements, which `std::free` frees, or null. It is aligned to a cache line.
/// Large blocks ask for huge pages, which spare them most page faults and TLB misses.
void *allocateElements(size_t bytes) noexcept;

} // namespace PLAIT_PUBLIC plait
