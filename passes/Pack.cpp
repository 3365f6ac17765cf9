// A stored form is written as views, then a `materialize`, then the views that undo them. A product
// thus keeps its meaning, and its emitter finds the form by looking at the offsets that it reads.
#include "passes/Pack.h"

#include "ir/RegisterTile.h"
#include "passes/Passes.h"
#include "passes/WeightTracker.h"

namespace plait {
namespace {

/// Appends zeros to the last axis, up to a multiple of `multiple`.
Formula padRows(Formula x, int64_t multiple) {
  Shape none(x.rank(), 0), high = none;
  high.back() = roundUp(x.shape().back(), multiple) - x.shape().back();
  return high == none
             ? x
             : x.apply<PadOp>(x.scalar(0.0), none, high, std::vector<int64_t>(x.rank(), 0));
}

Formula dropPadding(Formula x, const Shape &shape) {
  return x.shape() == shape
             ? x
             : x.apply<SliceOp>(Shape(x.rank(), 0), shape, std::vector<int64_t>(x.rank(), 1));
}

/// Stores [.., K, N] as [.., N / width, K, width], with zeros after the last column.
Formula inPanels(Formula matrices, int64_t width) {
  int64_t rank = matrices.rank();
  const Shape &shape = matrices.shape();
  Formula padded = padRows(matrices, width);
  Shape split = joined<Expr>({ArrayRef(shape).drop_back(), {ceilDiv(shape.back(), width), width}});
  std::vector<int64_t> order = joined<int64_t>({axesFrom(0, rank - 2), {rank - 1, rank - 2, rank}});
  Formula stored = padded.reshape(split).permute(order).apply<MaterializeOp>();
  return dropPadding(stored.permute(order).reshape(padded.shape()), shape);
}

void packWeights(MatmulOp matmul, const Target &target) {
  mlir::ImplicitLocOpBuilder builder(matmul.getLoc(), matmul);
  TensorType result = typeOf(matmul);
  Formula weights(builder, distinctMatrices(matmul.getRhs()));
  int width = RegisterTile::choose(target, result.getSize(-2), result.getSize(-1)).columns();
  Formula packed =
      target.device == Device::Cuda ? storedByColumns(weights) : inPanels(weights, width);
  matmul.getRhsMutable().set(packed.broadcast(shapeOf(matmul.getRhs())));
}

/// An image is stored, channels last and padded, if its windows would otherwise be read in pieces
/// too short for a vector: as the first layer of a network reads its three planes.
void packImage(MatmulOp matmul) {
  constexpr int64_t kFewChannels = 8;
  Operation *op = matmul.getLhs().getDefiningOp();
  while (llvm::isa_and_present<ReshapeOp, PermuteOp>(op))
    op = op->getOperand(0).getDefiningOp();
  auto unfold = llvm::dyn_cast_if_present<UnfoldOp>(op);
  if (!unfold)
    return;
  Value image = unfold.getInput();
  auto pad = image.getDefiningOp<PadOp>();
  auto permute = (pad ? Value(pad.getInput()) : image).getDefiningOp<PermuteOp>();
  bool isPlanar = permute && permute.getOrder().back() != typeOf(image).getRank() - 1;
  if (isPlanar || (pad && provablyLess(typeOf(image).getSize(-1), kFewChannels))) {
    mlir::OpBuilder builder(unfold);
    unfold.getInputMutable().set(MaterializeOp::create(builder, unfold.getLoc(), image));
  }
}

} // namespace

Formula storedByColumns(Formula matrices) {
  constexpr int64_t kVectorBytes = 16;
  Formula columns = matrices.swapLastAxes();
  Formula stored = padRows(columns, kVectorBytes / bytesOf(columns.dtype())).apply<MaterializeOp>();
  return dropPadding(stored.swapLastAxes(), matrices.shape());
}

void packOperands(mlir::func::FuncOp function, const Target &target) {
  WeightTracker tracker;
  for (Operation &op : function.front())
    tracker.visit(&op);
  for (MatmulOp matmul : function.getOps<MatmulOp>()) {
    packImage(matmul);
    if (tracker.isWeights(distinctMatrices(matmul.getRhs())))
      packWeights(matmul, target);
  }
}

} // namespace plait
