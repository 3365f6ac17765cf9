#pragma once

#include "ir/Program.h"
#include "plait/compiler.h"

#include <mutex>

struct plait_program {
  explicit plait_program(plait::Program program) : program(std::move(program)) {}

  const plait::Program program;
  mutable std::mutex inUse; ///< Its MLIR context is not made for threads.
};
