// The most that a machine can compute and move, as measured on the spot.
#pragma once

#include "runtime/Backend.h"

#include <map>
#include <set>

namespace plait {

struct Roofline {
  /// Bytes a second over a buffer, when it is only read and when it is also written.
  struct Bandwidth {
    double reading = 0, updating = 0;
  };

  /// Operations a second, by their type.
  std::map<DType, double> peaks;
  /// By the size of the buffer. The largest is too large for any cache.
  std::map<int64_t, Bandwidth> bandwidths;

  Bandwidth memory() const { return bandwidths.rbegin()->second; }
  /// The best over this many bytes or more.
  Bandwidth bandwidthOver(int64_t bytes) const;
};

Roofline measureCpuRoofline(int threads);

/// Its probes are small programs. `compile` and `makeBackend` take them to the GPU.
struct Program;
Roofline measureGpuRoofline(const std::set<DType> &arithmetic,
                            const std::function<Executable(Program)> &compile,
                            const BackendFactory &makeBackend);

} // namespace plait
