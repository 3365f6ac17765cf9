#pragma once

#include "api/Compile.h"
#include "runtime/Backend.h"

namespace plait {

/// What a variant of the tool may replace.
struct CliHooks {
  KernelBackend kernelBackend;
  BackendFactory makeBackend = createBackend;
  Pipeline pipeline;
};

/// The `plait` tool. Returns 0, 1 for bad input, or 2 for bad usage.
int runCli(int argc, char **argv, const CliHooks &hooks = {});

} // namespace plait
