// Compiled programs on disk, which processes share. docs/cache.md has the rules.
#pragma once

#include "api/Compile.h"

namespace plait {

/// As `compile`, but reuses and adds to the cache that the environment names. Trouble with the
/// cache's files is never an error. Throws Error if PLAIT_CACHE_MEGABYTES is malformed.
Executable compileCached(Program program, const Target &target, const CompileOptions &options = {});

} // namespace plait
