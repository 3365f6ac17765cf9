// A CUDA driver whose GPU is the emulator. It refuses what the real one refuses, and does the work
// on a stream only when the stream is synchronized.
#pragma once

#include "runtime/cuda/Driver.h"

#include <cstdint>

namespace plait::emulator {

/// The machine that the driver pretends to be on, and what has happened there.
struct Machine {
  int driverVersion = 12000;
  int devices = 1;
  int computeCapability = 90;
  uint64_t freeBytes = uint64_t{8} << 30;
  int sharedBytes = 99 << 10; ///< For a block. No GPU since sm_80 has less.
  unsigned seed = 0;          ///< Of the orders that threads run in.

  int64_t launches = 0, graphs = 0, graphLaunches = 0, allocations = 0;
  int64_t liveHandles = 0;
};

Machine &machine();
cuda::Driver fakeDriver();

} // namespace plait::emulator
