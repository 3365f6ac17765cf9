// A compiler under suspicion may crash on any of its threads, so it gets a process of its own.
#pragma once

#include "debug/Finding.h"

#include <functional>

namespace plait {

/// Says what is to blame if the work throws or crashes from now on.
using Blame = std::function<void(Finding::Kind kind, std::string_view place)>;

/// Runs `work` in a child process, for at most `seconds` unless that is 0. If it throws, crashes or
/// runs out of time, that is the finding.
Finding isolate(const std::function<Finding(const Blame &)> &work, unsigned seconds = 0);

} // namespace plait
