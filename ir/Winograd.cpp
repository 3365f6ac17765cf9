#include "ir/Winograd.h"

#include <cmath>
#include <numeric>

namespace plait {
namespace {

/// The points other than infinity. Every entry of `input` and `output` is exact in f32, and 5/8 and
/// 3/2 give less than half the rounding error of the usual 1 and 2. Fewer points are whole numbers.
std::vector<double> finitePoints(int64_t count) {
  std::vector<double> points{0, 1, -1, 2};
  if (count > std::ssize(points))
    points = {0, 0.625, -0.625, 1.5, -1.5};
  points.resize(count);
  return points;
}

/// The first `count` powers of x. At infinity, only the highest counts.
std::vector<double> powers(double x, int64_t count) {
  std::vector<double> result(count);
  for (int64_t i = 0; i < count; ++i)
    result[i] = std::isinf(x) ? i + 1 == count : std::pow(x, i);
  return result;
}

} // namespace

WinogradAxis::WinogradAxis(int64_t tile, int64_t window)
    : tile(tile), points(tile + window - 1), output(tile) {
  std::vector<double> roots = finitePoints(points - 1), all = roots;
  all.push_back(INFINITY);
  for (double point : all) {
    // The polynomial that is zero at the other points, and its value at this one.
    std::vector<double> &polynomial = input.emplace_back(powers(0, points));
    double value = 1;
    for (double root : roots) {
      if (root == point)
        continue;
      for (int64_t i = points; i-- > 0;)
        polynomial[i] = (i > 0 ? polynomial[i - 1] : 0) - root * polynomial[i];
      value *= std::isinf(point) ? 1 : point - root;
    }
    if (points <= kMostWholePoints)
      denominator = std::lcm(denominator, static_cast<int64_t>(value));
    for (double &entry : weights.emplace_back(powers(point, window)))
      entry /= value;
    for (auto [row, entry] : llvm::zip(output, powers(point, tile)))
      row.push_back(entry);
  }
}

std::vector<WinogradAxis> axesOf(WinogradOp op) {
  std::vector<WinogradAxis> axes;
  for (auto [tile, window] : llvm::zip(op.getTile(), op.getWindow()))
    axes.emplace_back(tile, window);
  return axes;
}

Shape gridOf(WinogradOp op) {
  Shape grid = ArrayRef(shapeOf(op)).drop_back();
  for (auto [size, tile] : llvm::zip(llvm::drop_begin(grid), op.getTile()))
    size = ceilDiv(size, tile);
  return grid;
}

} // namespace plait
