#pragma once

#include "api/Compile.h"
#include "runtime/Backend.h"

namespace plait {

/// What a variant of the tool may replace.
struct CliHooks {
  KernelBackend kernelBackend;
  BackendFactory makeBackend = createBackend;
};

/// The `plait` tool. Returns 0, 1 for bad input, or 2 for bad usage.
int runCli(int argc, const char *const *argv, const CliHooks &hooks = {});

} // namespace plait
