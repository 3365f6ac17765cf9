#pragma once

#include "api/RunPasses.h"

namespace plait {

struct DumpOptions {
  std::filesystem::path folder;
};

/// An observer that writes the IR after each pass, and the generated code.
Observer dumpTo(const DumpOptions &options);

} // namespace plait
