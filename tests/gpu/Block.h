// Runs the threads of a block as fibers, in the orders that are hardest on a wrong kernel. Each
// warp runs all the way to the next barrier before another starts. An asynchronous copy poisons its
// destination at once, and delivers only when it is waited for.
#pragma once

#include "tests/gpu/Thread.h"

#include <random>
#include <span>
#include <string>

namespace plait::emulator {

struct Launch {
  std::string name;
  KernelFunction function;
  std::vector<uint64_t> parameters;
  int64_t blocks, threads, sharedBytes;
};

/// Runs blocks, warps and threads in a random order. A kernel that breaks a rule of the GPU ends
/// the process: with a message, or with a segmentation fault if it touches a guard page.
void run(const Launch &launch, std::mt19937 &random);

} // namespace plait::emulator
