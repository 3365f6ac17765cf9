#include "support/Tensor.h"

#include "support/Error.h"
#include "support/Target.h"

#include <fmt/ranges.h>
#include <sys/mman.h>

namespace plait {
namespace {

/// Large tensors ask for huge pages, which spare them most page faults and TLB misses.
std::shared_ptr<std::byte> allocate(size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  std::align_val_t alignment{bytes < kHugePage ? kCacheLine : kHugePage};
  void *start = ::operator new(bytes, alignment, std::nothrow);
  if (!start)
    throw Error("there is not enough memory for {} bytes", bytes);
  if (bytes >= kHugePage)
    madvise(start, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte *>(start),
          [alignment](std::byte *data) { ::operator delete(data, alignment); }};
}

} // namespace

int64_t countElements(std::span<const int64_t> sizes) {
  constexpr int64_t kMostElements = int64_t{1} << 56; // Leaves room to count bytes.
  int64_t count = 1;
  for (int64_t size : sizes)
    if (size < 0 || __builtin_mul_overflow(count, size, &count) || count > kMostElements)
      throw Error("[{}] is not a possible shape", fmt::join(sizes, ", "));
  return count;
}

Tensor::Tensor(DType dtype, std::vector<int64_t> sizes) : Tensor(dtype, std::move(sizes), nullptr) {
  storage = allocate(bytes().size());
}

Tensor::Tensor(DType dtype, std::vector<int64_t> sizes, std::shared_ptr<std::byte> data)
    : elementType(dtype), axisSizes(std::move(sizes)), elementCount(countElements(axisSizes)),
      storage(std::move(data)) {}

} // namespace plait
