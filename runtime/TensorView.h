// Tensors as callers hand them over: on either device, with any strides and alignment.
#pragma once

#include "support/Target.h"
#include "support/Tensor.h"

namespace PLAIT_PUBLIC plait {

/// The addresses in [begin, end). The host and the GPU share one address space.
struct AddressRange {
  uintptr_t begin = 0, end = 0;

  bool overlaps(AddressRange other) const { return begin < other.end && other.begin < end; }
};

/// Owns nothing, not even its sizes.
struct TensorView {
  static TensorView of(const Tensor &tensor) {
    return {tensor.bytes().data(), tensor.dtype(), tensor.sizes()};
  }

  /// What the elements take when they are dense.
  size_t bytes() const {
    size_t total = bytesOf(dtype);
    for (int64_t size : sizes)
      total *= size;
    return total;
  }
  /// Whether it is row-major, with `data` a multiple of `alignment`, which is a power of 2.
  bool isDense(size_t alignment = 1) const {
    return !strides && (reinterpret_cast<uintptr_t>(data) & (alignment - 1)) == 0;
  }
  /// From the lowest byte of any element to the highest.
  AddressRange extent() const;
  /// False only if no two elements share an address.
  bool mayOverlapItself() const;

  std::byte *data = nullptr; ///< The element at index 0.
  DType dtype = DType::F32;
  std::span<const int64_t> sizes;
  /// For each axis, in elements. Null if it is row-major, as every empty tensor is.
  const int64_t *strides = nullptr;
  Device device = Device::Cpu;
  bool isReadOnly = false;
};

/// Whether any of them is.
bool isOnGpu(std::span<const TensorView> tensors);

/// A view that keeps its sizes and its elements alive. Copies share them.
class SharedTensor {
public:
  /// `owner` keeps the elements alive, or is null if the caller does.
  SharedTensor(const TensorView &view, std::shared_ptr<void> owner);
  SharedTensor(const Tensor &tensor);

  const TensorView &view() const { return own; }
  /// Also for a row-major tensor.
  std::span<const int64_t> strides() const { return std::span(*axes).subspan(own.sizes.size()); }

private:
  TensorView own;
  std::shared_ptr<const std::vector<int64_t>> axes; ///< The sizes, then the strides.
  std::shared_ptr<void> owner;
};

} // namespace PLAIT_PUBLIC plait
