#include "python/bindings/ResultPool.h"

#include "python/bindings/NumPy.h"
#include "support/Memory.h"

#include <cstdlib>
#include <deque>

namespace plait::python {
namespace {

constexpr size_t kSmallestPooled = size_t{32} << 10;
constexpr size_t kMostIdleBytes = size_t{256} << 20, kMostIdleBlocks = 256;

struct Block {
  void *start;
  size_t bytes;
};

// The GIL guards these. Arrays may be freed after static destructors have run.
std::deque<Block> &idle = *new std::deque<Block>; // The newest is first.
size_t idleBytes = 0;

void *takeBlock(void *, size_t bytes) {
  for (auto block = idle.begin(); block != idle.end(); ++block)
    if (void *start = block->start; block->bytes == bytes) {
      idleBytes -= bytes;
      idle.erase(block);
      return start;
    }
  return allocateElements(bytes);
}

void shrinkTo(size_t bytes) {
  for (; idleBytes > bytes || idle.size() > kMostIdleBlocks; idle.pop_back()) {
    idleBytes -= idle.back().bytes;
    std::free(idle.back().start);
  }
}

void keepBlock(void *, void *start, size_t bytes) {
  if (bytes > kMostIdleBytes)
    return std::free(start);
  idle.push_front({start, bytes});
  idleBytes += bytes;
  shrinkTo(kMostIdleBytes);
}

numpy::Allocator allocator{
    .name = "plait",
    .allocate = takeBlock,
    .allocateZeros = [](void *, size_t count, size_t bytes) { return std::calloc(count, bytes); },
    .reallocate = [](void *, void *start, size_t bytes) { return std::realloc(start, bytes); },
    .free = keepBlock,
};

} // namespace

nb::object allocateResult(DType dtype, std::span<const int64_t> sizes) {
  if (static_cast<size_t>(countElements(sizes) * bytesOf(dtype)) < kSmallestPooled)
    return numpy::empty(dtype, sizes);
  static const nb::handle handler = nb::capsule(&allocator, "mem_handler").release();
  numpy::AllocatorScope scope(handler);
  return numpy::empty(dtype, sizes);
}

void releaseIdleResults() { shrinkTo(0); }

} // namespace plait::python
