// Moves slices toward the inputs, so that elements which nothing reads are not computed.
#include "passes/Simplify.h"

#include "llvm/ADT/TypeSwitch.h"

namespace plait::simplification {
namespace {

/// What a slice takes from one axis.
struct Range {
  Expr start, count;
  int64_t step;
};
using Ranges = std::vector<Range>;

Range all(const Expr &size) { return {0, size, 1}; }

bool covers(const Range &range, const Expr &size) {
  return range.start == 0 && range.count == size && range.step == 1;
}

Ranges rangesOf(SliceOp op) {
  Ranges ranges;
  for (auto [start, count, step] : llvm::zip(op.getStarts(), op.getShape(), op.getSteps()))
    ranges.push_back({start, count, count == 0 || count == 1 ? 1 : step});
  return ranges;
}

Value createSlice(Builder &builder, Value input, const Ranges &ranges) {
  if (std::ranges::equal(ranges, shapeOf(input), covers))
    return input;
  Shape starts, shape;
  std::vector<int64_t> steps;
  for (const Range &range : ranges) {
    starts.push_back(range.start);
    shape.push_back(range.count);
    steps.push_back(range.step);
  }
  return SliceOp::create(builder, typeOf(input).withShape(shape), input, starts, shape, steps);
}

Value dropWholeSlice(SliceOp op, Builder &) {
  return std::ranges::equal(rangesOf(op), shapeOf(op.getInput()), covers) ? op.getInput() : Value();
}

Value mergeSlices(SliceOp op, Builder &builder) {
  auto inner = op.getInput().getDefiningOp<SliceOp>();
  if (!inner)
    return {};
  Ranges ranges = rangesOf(op);
  for (auto [range, first] : llvm::zip(ranges, rangesOf(inner))) {
    if (__builtin_mul_overflow(range.step, first.step, &range.step))
      return {};
    range.start = first.start + range.start * first.step;
  }
  return createSlice(builder, inner.getInput(), ranges);
}

Value sliceOnePiece(SliceOp op, Builder &builder) {
  auto concat = op.getInput().getDefiningOp<ConcatOp>();
  if (!concat)
    return {};
  Ranges ranges = rangesOf(op);
  Range &range = ranges[concat.getAxis()];
  Expr span = (range.count - 1) * range.step;
  Expr below = range.step < 0 ? span : 0, above = range.step < 0 ? 0 : span;
  for (Value piece : concat.getInputs()) {
    const Expr &size = shapeOf(piece)[concat.getAxis()];
    if (provablyLess(range.start + above, size))
      return provablyAtMost(0, range.start + below) ? createSlice(builder, piece, ranges) : Value();
    range.start = range.start - size;
  }
  return {};
}

Value sliceBeforeBroadcast(SliceOp op, Builder &builder) {
  auto broadcast = op.getInput().getDefiningOp<BroadcastOp>();
  if (!broadcast)
    return {};
  Ranges ranges;
  for (auto [size, range] : llvm::zip(shapeOf(broadcast.getInput()), rangesOf(op)))
    ranges.push_back(size == 1 ? all(1) : range);
  return createBroadcast(builder, createSlice(builder, broadcast.getInput(), ranges), shapeOf(op));
}

/// The axis of the reshape's input that is axis `axis` of its result, unchanged.
std::optional<size_t> sourceAxis(ReshapeOp op, size_t axis) {
  ArrayRef<Expr> from = shapeOf(op.getInput()), to = op.getShape();
  for (size_t i = 0; i < from.size(); ++i)
    if (from[i] == to[axis] && from[i] != 1 &&
        product(from.take_front(i)) == product(to.take_front(axis)) &&
        product(from.drop_front(i)) == product(to.drop_front(axis)) && product(from) != 0)
      return i;
  return std::nullopt;
}

Value sliceBeforeReshape(ReshapeOp op, SliceOp slice, Builder &builder) {
  Ranges ranges;
  llvm::transform(shapeOf(op.getInput()), std::back_inserter(ranges), all);
  for (auto [axis, range] : llvm::enumerate(rangesOf(slice))) {
    if (covers(range, op.getShape()[axis]))
      continue;
    std::optional<size_t> source = sourceAxis(op, axis);
    if (!source)
      return {};
    ranges[*source] = range;
  }
  return createReshape(builder, createSlice(builder, op.getInput(), ranges), slice.getShape());
}

Value sliceBeforeMatmul(MatmulOp op, SliceOp slice, Builder &builder) {
  Ranges lhs = rangesOf(slice), rhs = lhs;
  lhs.back() = rhs.end()[-2] = all(shapeOf(op.getLhs()).back());
  return cloneWith(builder, op,
                   {createSlice(builder, op.getLhs(), lhs), createSlice(builder, op.getRhs(), rhs)},
                   slice.getShape());
}

/// For an op whose operands have the result's shape, and that mixes elements only along `axes`.
Value sliceOperands(Operation *op, ArrayRef<int64_t> axes, SliceOp slice, Builder &builder) {
  Ranges ranges = rangesOf(slice);
  const Shape &shape = shapeOf(slice.getInput());
  if (!llvm::all_of(axes, [&](int64_t axis) { return covers(ranges[axis], shape[axis]); }))
    return {};
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return createSlice(builder, operand, ranges); });
  return cloneWith(builder, op, operands, slice.getShape());
}

Value sliceBeforeProducer(SliceOp slice, Builder &builder) {
  Operation *producer = slice.getInput().getDefiningOp();
  bool shrinks =
      slice.getShape() != shapeOf(slice.getInput()) && !llvm::is_contained(slice.getSteps(), 0);
  if (!producer || !producer->hasOneUse() || !shrinks)
    return {};
  if (isArithmetic(producer))
    return sliceOperands(producer, {}, slice, builder);
  return llvm::TypeSwitch<Operation *, Value>(producer)
      .Case([&](ReshapeOp op) { return sliceBeforeReshape(op, slice, builder); })
      .Case([&](MatmulOp op) { return sliceBeforeMatmul(op, slice, builder); })
      .Case([&](NormOp op) { return sliceOperands(op, op.getAxes(), slice, builder); })
      .Case([&](SoftmaxOp op) { return sliceOperands(op, op.getAxis(), slice, builder); })
      .Default(Value());
}

} // namespace

void addSliceRules(Rules &rules) {
  rules.add(dropWholeSlice);
  rules.add(mergeSlices);
  rules.add(sliceOnePiece);
  rules.add(sliceBeforeBroadcast);
  rules.add(sliceBeforeProducer);
}

} // namespace plait::simplification
