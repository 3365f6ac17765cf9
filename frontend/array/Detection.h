// The layers of object detectors: boxes, and samples of [N, C, space..] at places that data gives.
#pragma once

#include "frontend/array/Elementwise.h"
#include "frontend/array/Windows.h"

namespace plait::array {

struct SuppressionOptions {
  Array mostPerClass;
  /// A box goes if its intersection over union with a better one exceeds this.
  Array overlap;
  /// Only boxes that score more count.
  std::optional<Array> score;
};
/// `boxes` is [B, N, 4], with two opposite corners each, and `scores` [B, classes, N]. Gives
/// [count, 3]: the batch entry, class and box of those that remain, with the best of a class first.
Array nonMaxSuppression(Array boxes, Array scores, const SuppressionOptions &options);

/// Rectangles in a batch of images, each of which is cut into a grid of bins.
struct Regions {
  Array images;  ///< [R]
  Array corners; ///< [R, 4]: left, top, right and bottom, in elements.
  int64_t rows, columns;
};

struct RoiAlignOptions {
  /// Samples along each side of a bin. With 0, one for each element that it spans.
  int64_t samples = 0;
  /// Takes the largest term of any sample in a bin, rather than the mean of the samples.
  bool takesMax = false;
  /// No region is narrower or lower than this.
  std::optional<double> leastExtent;
};
/// [R, C, rows, columns], from samples that are interpolated linearly.
Array roiAlign(Array x, const Regions &regions, const RoiAlignOptions &options);

/// [R, C, rows, columns]: the largest element in each bin, or 0. The corners are whole numbers, and
/// both belong to the region.
Array roiMaxPool(Array x, const Regions &regions);

/// A convolution that reads each tap at an offset. `offsets` is [N, groups of channels * taps *
/// spatial axes, positions..]. `mask` weighs the taps, and is like it without the spatial axes.
Array deformConv(Array x, Array weights, Array offsets, std::optional<Array> mask,
                 const Window &window, int64_t groups, int64_t offsetGroups);

} // namespace plait::array
