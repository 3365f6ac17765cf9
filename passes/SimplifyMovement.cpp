// Drops and merges movement. Broadcasts move toward their users, so that they hide no small value.
#include "passes/Simplify.h"

namespace plait::simplification {
namespace {

/// These ops change nothing unless they change the type.
Value dropIdentity(Operation *op, Builder &) {
  if (!isa<ReshapeOp, BroadcastOp, PadOp, UnfoldOp, SplitOp, CastOp, ReduceOp>(op) ||
      op->getNumResults() != 1 || op->getOperand(0).getType() != op->getResult(0).getType())
    return {};
  return op->getOperand(0);
}

Value dropTrivialScan(ScanOp op, Builder &) {
  return shapeOf(op)[op.getAxis()] == 1 ? op.getInput() : Value();
}

/// Whether `op` only moves axes of size 1. It still stays a permute unless it is next to a reshape,
/// because the layout pass cancels the permutes around tensors such as [N, C, 1, 1].
bool keepsElementOrder(PermuteOp op) {
  auto isLong = [&](int64_t axis) { return shapeOf(op.getInput())[axis] != 1; };
  return llvm::is_sorted(llvm::filter_to_vector(op.getOrder(), isLong));
}

Value mergeIntoReshape(ReshapeOp op, Builder &builder) {
  Operation *inner = op.getInput().getDefiningOp();
  auto permute = llvm::dyn_cast_if_present<PermuteOp>(inner);
  if (!llvm::isa_and_present<ReshapeOp>(inner) && !(permute && keepsElementOrder(permute)))
    return {};
  return createReshape(builder, inner->getOperand(0), op.getShape());
}

Value mergeIntoPermute(PermuteOp op, Builder &builder) {
  if (llvm::is_sorted(op.getOrder()))
    return op.getInput();
  if (auto inner = op.getInput().getDefiningOp<PermuteOp>())
    return PermuteOp::create(builder, inner.getInput(), permuted(inner.getOrder(), op.getOrder()));
  if (auto inner = op.getInput().getDefiningOp<ReshapeOp>(); inner && keepsElementOrder(op))
    return createReshape(builder, inner.getInput(), shapeOf(op));
  return {};
}

Value mergeBroadcasts(BroadcastOp op, Builder &builder) {
  auto inner = op.getInput().getDefiningOp<BroadcastOp>();
  return inner ? createBroadcast(builder, inner.getInput(), op.getShape()) : Value();
}

Value permuteBeforeBroadcast(PermuteOp op, Builder &builder) {
  auto broadcast = op.getInput().getDefiningOp<BroadcastOp>();
  if (!broadcast)
    return {};
  Value small = broadcast.getInput();
  if (!shapeOf(small).empty())
    small = PermuteOp::create(builder, small, op.getOrder());
  return createBroadcast(builder, small, shapeOf(op));
}

/// Neighbouring axes of a broadcast's result that all repeat, or that all come from its input.
struct Stretch {
  Expr count;
  bool repeats;
};

std::vector<Stretch> stretchesOf(BroadcastOp op) {
  std::vector<Stretch> stretches;
  for (auto [from, to] : llvm::zip(shapeOf(op.getInput()), op.getShape())) {
    if (to == 1)
      continue;
    if (stretches.empty() || stretches.back().repeats != (from == 1))
      stretches.push_back({1, from == 1});
    stretches.back().count = stretches.back().count * to;
  }
  return stretches;
}

/// `shape` with 1 for each axis that repeats, if every axis lies within one stretch.
std::optional<Shape> withoutRepeats(Shape shape, ArrayRef<Stretch> stretches) {
  Expr count = 1;
  for (Expr &size : shape) {
    if (size == 1)
      continue;
    if (stretches.empty() || size == 0)
      return std::nullopt;
    count = count * size;
    if (stretches.front().repeats)
      size = 1;
    if (count == stretches.front().count) {
      stretches = stretches.drop_front();
      count = 1;
    }
  }
  return stretches.empty() ? std::optional(shape) : std::nullopt;
}

Value reshapeBeforeBroadcast(ReshapeOp op, Builder &builder) {
  auto broadcast = op.getInput().getDefiningOp<BroadcastOp>();
  if (!broadcast)
    return {};
  Value input = broadcast.getInput();
  std::optional<Shape> small =
      shapeOf(input).empty() ? Shape() : withoutRepeats(op.getShape(), stretchesOf(broadcast));
  if (!small)
    return {};
  return createBroadcast(builder, createReshape(builder, input, *small), op.getShape());
}

Value dropEmptyPieces(ConcatOp op, Builder &builder) {
  int64_t axis = op.getAxis();
  auto pieces = llvm::filter_to_vector(op.getInputs(),
                                       [&](Value input) { return shapeOf(input)[axis] != 0; });
  if (pieces.size() <= 1)
    return pieces.empty() ? op.getInputs().front() : pieces.front();
  return pieces.size() < op.getInputs().size() ? ConcatOp::create(builder, pieces, axis) : Value();
}

} // namespace

void addMovementRules(Rules &rules) {
  rules.add(dropIdentity);
  rules.add(dropTrivialScan);
  rules.add(mergeIntoReshape);
  rules.add(mergeIntoPermute);
  rules.add(mergeBroadcasts);
  rules.add(permuteBeforeBroadcast);
  rules.add(reshapeBeforeBroadcast);
  rules.add(dropEmptyPieces);
}

} // namespace plait::simplification
