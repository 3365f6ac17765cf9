#include "support/Tensor.h"

#include "support/Error.h"

#include <fmt/ranges.h>

namespace plait {

int64_t countElements(std::span<const int64_t> sizes) {
  constexpr int64_t kMostElements = int64_t{1} << 56; // Leaves room to count bytes.
  int64_t count = 1;
  for (int64_t size : sizes)
    if (size < 0 || __builtin_mul_overflow(count, size, &count) || count > kMostElements)
      throw Error("[{}] is not a possible shape", fmt::join(sizes, ", "));
  return count;
}

Tensor::Tensor(DType dtype, std::vector<int64_t> sizes) : Tensor(dtype, std::move(sizes), nullptr) {
  constexpr std::align_val_t kAlignment{64};
  storage = {static_cast<std::byte *>(::operator new(bytes().size(), kAlignment)),
             [](std::byte *data) { ::operator delete(data, kAlignment); }};
}

Tensor::Tensor(DType dtype, std::vector<int64_t> sizes, std::shared_ptr<std::byte> data)
    : elementType(dtype), axisSizes(std::move(sizes)), elementCount(countElements(axisSizes)),
      storage(std::move(data)) {}

} // namespace plait
