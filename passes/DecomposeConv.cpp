// A convolution is a product of its input's windows with its weights. With the channels last, a
// window is a few contiguous runs of memory, so the matrix of all windows can stay a view.
#include "passes/Decompose.h"

namespace plait {
namespace {

/// [N, positions.., window.., C]
Formula windowsOf(mlir::ImplicitLocOpBuilder &builder, ConvOp conv) {
  Formula x = paddedImage(builder, conv);
  int64_t space = x.rank() - 2;
  ArrayRef<Expr> sizes = ArrayRef(shapeOf(conv.getWeights())).drop_front(2);
  if (product(sizes) == 1 && *llvm::max_element(conv.getStrides()) == 1)
    return x.reshape(joined<Expr>({ArrayRef(x.shape()).drop_back(), sizes, x.shape().back()}));
  return x
      .apply<UnfoldOp>(axesFrom(1, space), windowOf(conv), conv.getStrides(), conv.getDilations())
      .permute(joined<int64_t>({axesFrom(0, space + 1), axesFrom(space + 2, space), {space + 1}}));
}

/// Scales the windows of each output's group by its weights, [window.., C / groups, O].
Formula convolveByChannel(Formula windows, Formula weights, int64_t groups, DType dtype) {
  int64_t space = weights.rank() - 2, last = windows.rank();
  ArrayRef<Expr> outer = ArrayRef(windows.shape()).drop_back();
  Expr channels = weights.shape()[space], outputs = weights.shape().back();
  Shape shape = joined<Expr>({outer, {channels, outputs}});
  windows = windows.reshape(joined<Expr>({outer, {groups, channels, 1}}))
                .permute(joined<int64_t>({axesFrom(0, last - 1), {last, last - 1, last + 1}}))
                .broadcast(joined<Expr>({outer, {channels, groups, floorDiv(outputs, groups)}}))
                .reshape(shape);
  weights = weights.reshape(joined<Expr>({Shape(space + 1, 1), weights.shape()}));
  return sumOfProducts(windows, weights.broadcast(shape), axesFrom(space + 1, space + 1), dtype)
      .cast(dtype);
}

/// Multiplies the matrix of windows by the weights, [window.., C / groups, O], group by group.
Formula convolveByMatmul(Formula windows, Formula weights, int64_t groups, DType dtype) {
  ArrayRef<Expr> sizes = weights.shape();
  Expr rows = product(ArrayRef(windows.shape()).drop_back(sizes.size() - 1));
  Expr window = product(sizes.drop_back(2)), channels = sizes.drop_back().back();
  Expr depth = window * channels, columns = floorDiv(sizes.back(), groups);
  if (groups == 1)
    return windows.reshape({rows, depth}).apply<MatmulOp>(weights.reshape({depth, columns}), dtype);

  Formula lhs = windows.reshape({rows, window, groups, channels}).permute({2, 0, 1, 3});
  Formula rhs = weights.reshape({depth, groups, columns}).permute({1, 0, 2});
  return lhs.reshape({groups, rows, depth}).apply<MatmulOp>(rhs, dtype).permute({1, 0, 2});
}

} // namespace

std::vector<int64_t> windowOf(ConvOp conv) {
  std::vector<int64_t> window;
  for (const Expr &size : ArrayRef(shapeOf(conv.getWeights())).drop_front(2))
    window.push_back(size.constantTerm());
  return window;
}

Formula channelsLast(Formula image) {
  return image.permute(joined<int64_t>({{0}, axesFrom(2, image.rank() - 2), {1}}));
}

Formula channelsFirst(Formula image) {
  return image.permute(joined<int64_t>({{0, image.rank() - 1}, axesFrom(1, image.rank() - 2)}));
}

Formula windowFirst(Formula weights) {
  return weights.permute(joined<int64_t>({axesFrom(2, weights.rank() - 2), {1, 0}}));
}

Formula paddedImage(mlir::ImplicitLocOpBuilder &builder, ConvOp conv) {
  Formula image = channelsLast({builder, conv.getInput()});
  return image.pad(joined<Expr>({{0}, conv.getLow(), {0}}),
                   joined<Expr>({{0}, conv.getHigh(), {0}}), std::vector<int64_t>(image.rank(), 0));
}

Shape channelsLastShape(ConvOp conv) {
  Shape shape = shapeOf(conv);
  std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  return shape;
}

Value decomposeConv(mlir::ImplicitLocOpBuilder &builder, ConvOp conv) {
  Formula windows = windowsOf(builder, conv), weights = windowFirst({builder, conv.getWeights()});
  auto convolve = hasThinGroups(conv) ? convolveByChannel : convolveByMatmul;
  Formula result = convolve(windows, weights, conv.getGroups(), conv.getDtype());
  return channelsFirst(result.reshape(channelsLastShape(conv)));
}

} // namespace plait
