#include "ir/Winograd.h"

#include "ir/reference/Evaluators.h"

namespace plait::reference {
namespace {

/// Multiplies the stretches of an axis that start every `step` elements by `matrix`, and keeps the
/// first `size` results. Zeros follow the end of the axis.
Tensor transform(const Tensor &x, size_t axis, const WinogradAxis::Matrix &matrix, int64_t step,
                 int64_t size) {
  Sizes sizes = x.sizes();
  int64_t length = std::exchange(sizes[axis], size), rows = std::ssize(matrix);
  int64_t inner = countElements(ArrayRef(sizes).drop_front(axis + 1));
  std::vector<double> from = read<double>(x), to(countElements(sizes));
  for (int64_t row = 0; row * inner < std::ssize(to); ++row) {
    int64_t position = row % size, source = position / rows * step;
    for (double factor : matrix[position % rows]) {
      for (int64_t i = 0; i < inner && factor != 0 && source < length; ++i)
        to[row * inner + i] += factor * from[(row / size * length + source) * inner + i];
      ++source;
    }
  }
  return write(DType::F64, sizes, to);
}

/// Multiplies the channels of each pixel by the weights of its point.
Tensor mixChannels(const Tensor &x, const Tensor &weights, ArrayRef<WinogradAxis> axes) {
  Sizes sizes = x.sizes();
  int64_t depth = std::exchange(sizes.back(), weights.sizes()[1]), columns = sizes.back();
  std::vector<double> from = read<double>(x), w = read<double>(weights), to(countElements(sizes));
  for (int64_t pixel = 0; pixel * columns < std::ssize(to); ++pixel) {
    int64_t point = 0;
    for (auto [i, axis] : llvm::enumerate(axes)) {
      int64_t stride = countElements(ArrayRef(sizes).drop_front(i + 2).drop_back());
      point = point * axis.points + pixel / stride % axis.points;
    }
    for (int64_t k = 0; k < depth; ++k)
      for (int64_t j = 0; j < columns; ++j)
        to[pixel * columns + j] += from[pixel * depth + k] * w[(point * depth + k) * columns + j];
  }
  return write(DType::F64, sizes, to);
}

} // namespace

Tensor evaluateWinograd(WinogradOp op, const Arguments &arguments) {
  std::vector<WinogradAxis> axes = axesOf(op);
  Sizes sizes = arguments.bound(shapeOf(op));
  Tensor x = arguments.operands[0];
  for (auto [i, axis] : llvm::enumerate(axes))
    x = transform(x, i + 1, axis.input, axis.tile,
                  llvm::divideCeilSigned(sizes[i + 1], axis.tile) * axis.points);
  x = mixChannels(x, arguments.operands[1], axes);
  for (auto [i, axis] : llvm::enumerate(axes))
    x = transform(x, i + 1, axis.output, axis.points, sizes[i + 1]);
  return isFloat(dtypeOf(op))
             ? write(dtypeOf(op), sizes, read<double>(x))
             : write(dtypeOf(op), sizes, read<Integer>(write(DType::I64, sizes, read<double>(x))));
}

} // namespace plait::reference
