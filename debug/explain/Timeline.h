// Times each kernel call from outside the runtime, so that ordinary runs pay nothing for it.
#pragma once

#include "runtime/Backend.h"

namespace plait {

/// When the device worked on something, in seconds since the run began.
struct Interval {
  static constexpr int64_t kCopy = -1; ///< The site of a copy that a loop makes.

  int64_t site; ///< See `abi::siteOf`.
  double begin, end;
};

/// Back ends like those of `inner`, whose runs each replace the contents of `timeline`.
BackendFactory recordingInto(std::vector<Interval> &timeline, BackendFactory inner);

} // namespace plait
