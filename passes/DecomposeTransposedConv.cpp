// With a stride of 2, every other element of the spread image is a zero:
//
//   spread    x0  0  x1  0  x2        Even outputs see only w0 and w2, and odd ones only w1 and w3.
//   even      w0 w1  w2 w3            So each phase is a convolution of x with half of the weights.
//   odd           w0 w1  w2 w3        The phases become output channels, and are then interleaved.
#include "ir/Literals.h"
#include "passes/Decompose.h"

namespace plait {
namespace {

bool onlySpreads(PadOp pad) {
  Shape none(pad.getLow().size(), 0);
  ArrayRef<int64_t> gaps = pad.getInterior();
  return pad.getLow() == none && pad.getHigh() == none && gaps[0] == 0 && gaps[1] == 0 &&
         *llvm::max_element(gaps) > 0 && matchSplat(pad.getFill()) == 0.0;
}

/// [O, C, window..] as [phases * O, C, window / strides..].
Formula weightsByPhase(Formula weights, const Shape &strides) {
  auto space = static_cast<int64_t>(strides.size());
  Shape cut = ArrayRef(weights.shape()).take_front(2), starts{0, 0}, taps;
  std::vector<int64_t> steps{1, 1}, phaseAxes, tapAxes;
  for (int64_t axis = 0; axis < space; ++axis) {
    taps.push_back(floorDiv(weights.shape()[axis + 2], strides[axis]));
    cut.insert(cut.end(), {taps.back(), strides[axis]});
    starts.insert(starts.end(), {0, strides[axis] - 1});
    steps.insert(steps.end(), {1, -1});
    tapAxes.push_back(2 + 2 * axis);
    phaseAxes.push_back(3 + 2 * axis);
  }
  return weights.reshape(cut)
      .apply<SliceOp>(starts, cut, steps)
      .permute(joined<int64_t>({phaseAxes, {0, 1}, tapAxes}))
      .reshape(joined<Expr>({{product(strides) * cut[0], cut[1]}, taps}));
}

/// [N, positions.., phases * O] as [N, positions * strides.., O].
Formula interleave(Formula phases, const Shape &strides) {
  auto space = static_cast<int64_t>(strides.size());
  Expr outputs = floorDiv(phases.shape().back(), product(strides));
  Shape shape{phases.shape().front()};
  std::vector<int64_t> order{0};
  for (int64_t axis = 0; axis < space; ++axis) {
    shape.push_back(phases.shape()[axis + 1] * strides[axis]);
    order.insert(order.end(), {1 + axis, 1 + space + axis});
  }
  return phases.reshape(joined<Expr>({ArrayRef(phases.shape()).drop_back(), strides, outputs}))
      .permute(joined<int64_t>({order, 1 + 2 * space}))
      .reshape(joined<Expr>({shape, outputs}));
}

} // namespace

Value convolveByPhase(mlir::ImplicitLocOpBuilder &builder, ConvOp conv) {
  auto spread = conv.getInput().getDefiningOp<PadOp>();
  int64_t space = typeOf(conv).getRank() - 2;
  std::vector<int64_t> ones(space, 1);
  if (!spread || !onlySpreads(spread) || conv.getGroups() != 1 ||
      conv.getStrides() != ArrayRef(ones) || conv.getDilations() != ArrayRef(ones))
    return {};

  Formula image(builder, spread.getInput()), weights(builder, conv.getWeights());
  Shape strides, skipped, low, high;
  for (int64_t axis = 0; axis < space; ++axis) {
    Expr stride = spread.getInterior()[axis + 2] + 1, window = weights.shape()[axis + 2];
    // Zeros to fill up the phases' weights would turn an infinite input into NaNs.
    if (mod(window, stride) != 0)
      return {};
    // A few more outputs at the start make the first one's window begin with a whole gap.
    strides.push_back(stride);
    skipped.push_back(mod(-1 - conv.getLow()[axis], stride));
    low.push_back(floorDiv(conv.getLow()[axis], stride));
    Expr positions = ceilDiv(shapeOf(conv)[axis + 2] + skipped.back(), stride);
    high.push_back(
        max(positions + floorDiv(window, stride) - 1 - image.shape()[axis + 2] - low.back(), 0));
  }
  Formula phases = image.apply<ConvOp>(weightsByPhase(weights, strides), ones, ones, low, high, 1,
                                       conv.getDtype());
  return channelsFirst(interleave(channelsLast(phases), strides)
                           .apply<SliceOp>(joined<Expr>({{0}, skipped, {0}}),
                                           channelsLastShape(conv),
                                           std::vector<int64_t>(space + 2, 1)));
}

} // namespace plait
