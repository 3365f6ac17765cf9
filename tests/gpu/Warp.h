// The instructions that the 32 threads of a warp execute together, with the layouts that the PTX
// manual gives them.
#pragma once

#include "tests/gpu/Thread.h"

namespace plait::emulator {

inline constexpr int kWarpSize = 32;
using Warp = std::array<Thread *, kWarpSize>;

/// `shfl.sync.bfly.b32`
void shuffle(const Warp &warp);
/// `ldmatrix.sync.aligned.m8n8.x4{.trans}.shared.b16`
void loadMatrices(const Warp &warp);
/// `mma.sync.aligned.m16n8k16.row.col.f32.{f16,bf16}.{f16,bf16}.f32`
void multiplyHalves(const Warp &warp);

} // namespace plait::emulator
