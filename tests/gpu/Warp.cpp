#include "tests/gpu/Warp.h"

#include "tests/gpu/GuardedMemory.h"

#include <bit>

namespace plait::emulator {
namespace {

/// Element i of the halves that a thread holds from register `first` on.
float halfOf(const Thread &thread, int first, int i) {
  auto bits = static_cast<uint16_t>(thread.registers[first + i / 2] >> (i % 2 * 16));
  bool isBf16 = thread.operands[0] != 0;
  return isBf16 ? std::bit_cast<float>(uint32_t{bits} << 16)
                : static_cast<float>(std::bit_cast<_Float16>(bits));
}

} // namespace

void shuffle(const Warp &warp) {
  std::array<uint32_t, kWarpSize> words{};
  for (int lane = 0; lane < kWarpSize; ++lane)
    words[lane] = warp[lane]->registers[0];
  for (int lane = 0; lane < kWarpSize; ++lane)
    warp[lane]->registers[0] = words.at(lane ^ warp[lane]->operands[0]);
}

void loadMatrices(const Warp &warp) {
  bool transpose = warp[0]->operands[1] != 0;
  for (int matrix = 0; matrix < 4; ++matrix) {
    auto element = [&](int row, int column) -> uint32_t {
      if (transpose)
        std::swap(row, column);
      return at<uint16_t>(warp[8 * matrix + row]->operands[0])[column];
    };
    for (int lane = 0; lane < kWarpSize; ++lane)
      warp[lane]->registers[matrix] =
          element(lane / 4, lane % 4 * 2) | element(lane / 4, lane % 4 * 2 + 1) << 16;
  }
}

void multiplyHalves(const Warp &warp) {
  float a[16][16], b[16][8], product[16][8] = {};
  for (int lane = 0; lane < kWarpSize; ++lane) {
    int group = lane / 4, pair = lane % 4 * 2;
    for (int i = 0; i < 8; ++i)
      a[group + i / 2 % 2 * 8][pair + i % 2 + i / 4 * 8] = halfOf(*warp[lane], kLhsRegister, i);
    for (int i = 0; i < 4; ++i)
      b[pair + i % 2 + i / 2 * 8][group] = halfOf(*warp[lane], kRhsRegister, i);
  }
  for (int row = 0; row < 16; ++row)
    for (int k = 0; k < 16; ++k)
      for (int column = 0; column < 8; ++column)
        product[row][column] += a[row][k] * b[k][column];
  for (int lane = 0; lane < kWarpSize; ++lane)
    for (int i = 0; i < 4; ++i) {
      uint32_t &sum = warp[lane]->registers[i];
      sum = std::bit_cast<uint32_t>(std::bit_cast<float>(sum) +
                                    product[lane / 4 + i / 2 * 8][lane % 4 * 2 + i % 2]);
    }
}

} // namespace plait::emulator
