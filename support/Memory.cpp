#include "support/Memory.h"

#include "support/Target.h"

#include <cstdlib>
#include <sys/mman.h>

namespace plait {

void *allocateElements(size_t bytes) noexcept {
  constexpr size_t kHugePage = size_t{2} << 20;
  void *start = nullptr;
  if (posix_memalign(&start, bytes < kHugePage ? kCacheLine : kHugePage, bytes ? bytes : 1) != 0)
    return nullptr;
  if (bytes >= kHugePage)
    madvise(start, bytes, MADV_HUGEPAGE);
  return start;
}

} // namespace plait
