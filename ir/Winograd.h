// Winograd's minimal filtering. Along one axis, m results of a correlation with r weights take
// m + r - 1 products, where the direct way takes m r:
//
//   y = output * ((weights * g) . (input * d))
//
// The matrices evaluate polynomials at some points, and interpolate them again. For m = 2 and r = 3
// the points are 0, 1, -1 and infinity:
//
//            -1  0  1  0                 -1   0    0
//   input =   0  1  1  0     weights =  1/2  1/2  1/2     output =  1  1  1  0
//             0 -1  1  0                1/2 -1/2  1/2               0  1 -1  1
//             0 -1  0  1                  0   0    1
//
// Several axes apply their matrices in turn. The op also takes an i16 input whose transform fits in
// i16, with i16 weights, and gives sums that wrap around in i32.
#pragma once

#include "ir/Dialect.h"

namespace plait {

struct WinogradAxis {
  using Matrix = std::vector<std::vector<double>>;

  /// More points than this lose too many digits.
  static constexpr int64_t kMostPoints = 6;

  /// Up to so many, `input` and `output` hold whole numbers, and so does `weights` when it is
  /// multiplied by `denominator`.
  static constexpr int64_t kMostWholePoints = 5;

  WinogradAxis(int64_t tile, int64_t window);

  int64_t tile, points, denominator = 1;
  Matrix input, weights, output;
};

std::vector<WinogradAxis> axesOf(WinogradOp op);

/// The number of images, and of tiles along each axis.
Shape gridOf(WinogradOp op);

} // namespace plait
