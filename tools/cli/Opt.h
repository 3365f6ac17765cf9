#pragma once

#include "api/Pipeline.h"

namespace plait {

/// The `plait-opt` tool, which runs any of the pipeline's passes on IR text:
/// `plait-opt --simplify --fuse model.mlir`. Returns the exit status.
int runOpt(int argc, char **argv, const Pipeline &pipeline = {});

} // namespace plait
