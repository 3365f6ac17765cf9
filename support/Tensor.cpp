#include "support/Tensor.h"

#include "support/Memory.h"

#include <cstdlib>
#include <fmt/ranges.h>

namespace plait {
namespace {

std::shared_ptr<std::byte> allocate(size_t bytes) {
  void *start = allocateElements(bytes);
  if (!start)
    throw OutOfMemory("there is not enough memory for {} bytes", bytes);
  return {static_cast<std::byte *>(start), std::free};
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
