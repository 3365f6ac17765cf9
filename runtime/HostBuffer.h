#pragma once

#include "runtime/Abi.h"
#include "support/Tensor.h"

#include <optional>

namespace plait {

/// Memory that only grows.
class HostBuffer {
public:
  /// At least `bytes` bytes, aligned as the ABI asks. Growing loses the contents.
  std::byte *reserve(int64_t bytes) {
    // Emplacing frees the old memory before it takes the new.
    if (!memory || memory->count() < bytes + abi::kAlignment)
      memory.emplace(DType::U8, std::vector{bytes + abi::kAlignment});
    std::byte *start = memory->bytes().data();
    return start + -reinterpret_cast<uintptr_t>(start) % abi::kAlignment;
  }

private:
  std::optional<Tensor> memory;
};

} // namespace plait
