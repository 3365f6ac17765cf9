#pragma once

#include "runtime/HostBuffer.h"
#include "runtime/StridedCopy.h"

namespace plait {

/// Dense, aligned stand-ins for the host tensors that are not.
class Staging {
public:
  /// `tensors` with each of those replaced, valid until the next call. No element is copied.
  std::span<const TensorView> standIn(std::span<const TensorView> tensors);

  static void copy(std::span<const TensorView> tensors, std::span<const TensorView> standIns,
                   Direction direction);

private:
  std::vector<TensorView> views;
  std::vector<HostBuffer> buffers;
};

} // namespace plait
