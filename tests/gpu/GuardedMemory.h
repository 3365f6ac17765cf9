#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <span>
#include <sys/mman.h>

namespace plait::emulator {

/// A NaN in every float type, and an index that is out of range.
inline constexpr int kPoison = 0xFF;

/// Poisoned memory between two stretches that fault when touched. It is aligned to 16 bytes, which
/// is all that kernels may assume, and ends less than that before the second stretch.
class GuardedMemory {
public:
  explicit GuardedMemory(size_t size)
      : inner(roundUp(size, kPage)),
        mapping(static_cast<std::byte *>(
            mmap(nullptr, inner + 2 * kGuard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    if (mapping == MAP_FAILED || mprotect(mapping + kGuard, inner, PROT_READ | PROT_WRITE) != 0)
      throw std::bad_alloc();
    std::memset(mapping + kGuard, kPoison, inner);
    bytes = {mapping + kGuard + inner - roundUp(size, 16), size};
  }
  GuardedMemory(const GuardedMemory &) = delete;
  GuardedMemory &operator=(const GuardedMemory &) = delete;
  ~GuardedMemory() { munmap(mapping, inner + 2 * kGuard); }

  bool contains(uint64_t address, size_t size) const {
    uint64_t offset = address - reinterpret_cast<uint64_t>(bytes.data());
    return offset <= bytes.size() && size <= bytes.size() - offset;
  }

  std::span<std::byte> bytes;

private:
  static constexpr size_t kPage = 4096, kGuard = 1 << 20;
  static size_t roundUp(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

  size_t inner;
  std::byte *mapping;
};

/// The memory at an address of the emulated device.
template <typename T = std::byte> T *at(uint64_t address) {
  return reinterpret_cast<T *>(address); // NOLINT(performance-no-int-to-ptr)
}

} // namespace plait::emulator
