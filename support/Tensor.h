#pragma once

#include "support/DType.h"
#include "support/Export.h"

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace PLAIT_PUBLIC plait {

/// The number of elements in a tensor of these sizes. Throws if one is negative or they overflow.
int64_t countElements(std::span<const int64_t> sizes);

/// A dense, row-major array in host memory. Copies share the elements.
class Tensor {
public:
  /// Allocates elements that are aligned to a cache line and not initialized.
  Tensor(DType dtype, std::vector<int64_t> sizes);

  /// Views `data`, which may be unaligned or read-only, such as a part of a mapped file.
  Tensor(DType dtype, std::vector<int64_t> sizes, std::shared_ptr<std::byte> data);

  DType dtype() const { return elementType; }
  const std::vector<int64_t> &sizes() const { return axisSizes; }
  int64_t count() const { return elementCount; }
  std::span<std::byte> bytes() const {
    return {storage.get(), static_cast<size_t>(elementCount * bytesOf(elementType))};
  }

  /// The elements, which must be aligned, as `T`.
  template <typename T> std::span<T> as() const {
    return {reinterpret_cast<T *>(storage.get()), bytes().size() / sizeof(T)};
  }

  /// The same elements under other sizes.
  Tensor reshaped(std::vector<int64_t> sizes) const {
    return {elementType, std::move(sizes), storage};
  }

private:
  DType elementType;
  std::vector<int64_t> axisSizes;
  int64_t elementCount;
  std::shared_ptr<std::byte> storage;
};

} // namespace PLAIT_PUBLIC plait
