// A convolution is a product of its input's windows with its weights. With the channels last, a
// window is a few contiguous runs of memory, so the matrix of all windows can stay a view.
#include "passes/Decompose.h"

namespace plait {
namespace {

/// [N, positions.., window.., C]
Formula windowsOf(Formula input, ConvOp conv) {
  int64_t space = input.rank() - 2;
  Formula x = input.permute(joined<int64_t>({{0}, axesFrom(2, space), {1}}));

  Shape low = joined<Expr>({{0}, conv.getLow(), {0}});
  Shape high = joined<Expr>({{0}, conv.getHigh(), {0}});
  if (Shape none(x.rank(), 0); low != none || high != none)
    x = x.apply<PadOp>(x.scalar(0.0), low, high, std::vector<int64_t>(x.rank(), 0));

  ArrayRef<Expr> sizes = ArrayRef(shapeOf(conv.getWeights())).drop_front(2);
  auto window = llvm::map_to_vector(sizes, [](const Expr &size) { return size.constantTerm(); });
  if (product(sizes) == 1 && *llvm::max_element(conv.getStrides()) == 1)
    return x.reshape(joined<Expr>({ArrayRef(x.shape()).drop_back(), sizes, x.shape().back()}));
  return x.apply<UnfoldOp>(axesFrom(1, space), window, conv.getStrides(), conv.getDilations())
      .permute(joined<int64_t>({axesFrom(0, space + 1), axesFrom(space + 2, space), {space + 1}}));
}

/// Scales the windows of each output's group by its weights, [window.., C / groups, O].
Formula convolveByChannel(Formula windows, Formula weights, int64_t groups) {
  int64_t space = weights.rank() - 2, last = windows.rank();
  ArrayRef<Expr> outer = ArrayRef(windows.shape()).drop_back();
  Expr channels = weights.shape()[space], outputs = weights.shape().back();
  Shape shape = joined<Expr>({outer, {channels, outputs}});
  windows = windows.reshape(joined<Expr>({outer, {groups, channels, 1}}))
                .permute(joined<int64_t>({axesFrom(0, last - 1), {last, last - 1, last + 1}}))
                .broadcast(joined<Expr>({outer, {channels, groups, floorDiv(outputs, groups)}}))
                .reshape(shape);
  weights = weights.reshape(joined<Expr>({Shape(space + 1, 1), weights.shape()}));
  return sumOfProducts(windows, weights.broadcast(shape), axesFrom(space + 1, space + 1));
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

Value decomposeConv(mlir::ImplicitLocOpBuilder &builder, ConvOp conv) {
  int64_t space = typeOf(conv).getRank() - 2;
  Formula windows = windowsOf({builder, conv.getInput()}, conv);
  Formula weights =
      Formula(builder, conv.getWeights()).permute(joined<int64_t>({axesFrom(2, space), {1, 0}}));
  Formula result = hasThinGroups(conv)
                       ? convolveByChannel(windows, weights, conv.getGroups()).cast(conv.getDtype())
                       : convolveByMatmul(windows, weights, conv.getGroups(), conv.getDtype());
  std::vector<int64_t> channelsFirst = joined<int64_t>({{0, space + 1}, axesFrom(1, space)});
  return result.reshape(permuted(shapeOf(conv), inverted(channelsFirst))).permute(channelsFirst);
}

} // namespace plait
