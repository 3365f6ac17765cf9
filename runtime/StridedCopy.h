// Copies between a strided tensor and its dense form, as few two-dimensional copies.
#pragma once

#include "runtime/TensorView.h"

namespace plait {

/// `count` runs of `bytes` bytes each. Of several runs, the pitches are from `bytes` to 2^31 - 1.
struct RowCopy {
  std::byte *to;
  const std::byte *from;
  int64_t bytes, count, toPitch, fromPitch;
};

enum class Direction : uint8_t { ToDense, FromDense };

/// What does the copies, on some device.
class RowCopier {
public:
  virtual void copy(const RowCopy &rows) const = 0;

protected:
  ~RowCopier() = default;
};

/// Touches no byte between the elements of `view`, and allocates nothing.
void copyStrided(const TensorView &view, std::byte *dense, Direction direction,
                 const RowCopier &copier);
void copyStridedOnHost(const TensorView &view, std::byte *dense, Direction direction);

} // namespace plait
