// Reading arrays between their elements.
#pragma once

#include "frontend/array/Array.h"

namespace plait::array {

enum class Interpolation : uint8_t { Nearest, Linear, Cubic };

/// Which neighbor is the nearest.
enum class Rounding : uint8_t { HalfDown, HalfUp, Down, Up };

/// Where position i of the result lies in the input.
enum class Alignment : uint8_t {
  Centers,          ///< (i + 1/2) / scale - 1/2
  CentersOrFirst,   ///< The same, but 0 if the result has one element.
  CentersSymmetric, ///< The same, moved so that both axes have the same middle.
  ShiftedCenters,   ///< (i + 1/2) / scale
  Origins,          ///< i / scale
  Corners,          ///< The first elements coincide, and so do the last.
  Region,           ///< The first and last lie at the ends of the axis's `region`.
};

struct ResizeOptions {
  Interpolation interpolation = Interpolation::Nearest;
  Alignment alignment = Alignment::Centers;
  Rounding rounding = Rounding::HalfDown;
  /// The slope of the cubic kernel at 1.
  double cubicSlope = -0.75;
  /// Widens the kernel when shrinking.
  bool antialias = false;
  /// Gives no weight to elements beyond the edges, which otherwise repeat the edges.
  bool excludeOutside = false;
  /// The value of positions that a region puts outside the input.
  double fill = 0;
};

struct ResizedAxis {
  int64_t axis;
  Expr size;
  /// If absent, the new size over the old.
  std::optional<double> scale = {};
  /// As fractions of the axis.
  std::pair<double, double> region = {0, 1};
};

Array resize(Array x, const std::vector<ResizedAxis> &axes, const ResizeOptions &options);

/// What lies beyond the edges.
enum class Border : uint8_t { Zeros, Edge, Mirror };

struct SampleOptions {
  Interpolation interpolation = Interpolation::Linear;
  Border border = Border::Zeros;
  /// Whether -1 and 1 are the centers of the outermost elements, rather than their outer edges.
  bool alignCorners = false;
};

/// Samples [N, C, space..] at the points of [N, positions.., coordinates]. Coordinates run from -1
/// to 1, and the first is that of the last axis.
Array gridSample(Array x, Array grid, const SampleOptions &options);

} // namespace plait::array
