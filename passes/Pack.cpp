// A stored form is written as views, then a `materialize`, then the views that undo them. A product
// thus keeps its meaning, and its emitter finds the form by looking at the offsets that it reads.
#include "passes/Pack.h"

#include "ir/RegisterTile.h"
#include "ir/Winograd.h"
#include "passes/Decompose.h"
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

Formula packed(Formula matrices, MatmulOp matmul, const Target &target) {
  TensorType result = typeOf(matmul);
  int width = RegisterTile::choose(target, result.getSize(-2), result.getSize(-1)).columns();
  return target.device == Device::Cuda ? storedByColumns(matrices) : inPanels(matrices, width);
}

/// A table of embeddings that is also the last layer's weights is stored only once: packed.
void packRhs(MatmulOp matmul, const Target &target) {
  mlir::ImplicitLocOpBuilder builder(matmul.getLoc(), matmul);
  Formula matrices(builder, distinctMatrices(matmul.getRhs()));
  auto transposed = matrices.getDefiningOp<PermuteOp>();
  auto table = transposed && matrices.rank() == 2
                   ? transposed.getInput().getDefiningOp<ParameterOp>()
                   : nullptr;
  auto isLookup = [](mlir::OpOperand &use) {
    return isa<GatherOp>(use.getOwner()) && use.getOperandNumber() == 0;
  };
  bool isShared = table && llvm::any_of(table->getUses(), isLookup);
  if (isShared) {
    transposed->moveAfter(table);
    builder.setInsertionPointAfter(transposed);
  }
  Formula stored = packed(matrices, matmul, target);
  if (isShared)
    table.getResult().replaceUsesWithIf(stored.swapLastAxes(), isLookup);
  matmul.getRhsMutable().set(stored.broadcast(shapeOf(matmul.getRhs())));
}

/// Whether a CPU would otherwise stage the right operand for each of several blocks of rows.
bool isTall(MatmulOp matmul, const Target &target) {
  constexpr int64_t kTall = 1024;
  return target.device == Device::Cpu && provablyAtMost(kTall, typeOf(matmul).getSize(-2));
}

void store(mlir::OpOperand &use) {
  mlir::OpBuilder builder(use.getOwner());
  use.set(MaterializeOp::create(builder, use.getOwner()->getLoc(), use.get()));
}

/// Whether memory does not hold the channels of this image, which may be padded, side by side.
bool isPlanar(Value image) {
  auto pad = image.getDefiningOp<PadOp>();
  auto permute = (pad ? Value(pad.getInput()) : image).getDefiningOp<PermuteOp>();
  return permute && permute.getOrder().back() != typeOf(image).getRank() - 1;
}

bool isPadded(Value image) {
  auto permute = image.getDefiningOp<PermuteOp>();
  return static_cast<bool>((permute ? Value(permute.getInput()) : image).getDefiningOp<PadOp>());
}

/// The op behind the reshapes and permutes that give `value`.
Operation *sourceOf(Value value) {
  Operation *op = value.getDefiningOp();
  while (llvm::isa_and_present<ReshapeOp, PermuteOp>(op))
    op = op->getOperand(0).getDefiningOp();
  return op;
}

/// A padded image is stored if copying each of its windows would cost much beside the product: if
/// they come in pieces too short for a vector, or meet few columns. So is a planar one.
void packImage(MatmulOp matmul, UnfoldOp unfold, const Target &target) {
  constexpr int64_t kFewChannels = 8, kFewColumns = 64;
  Value image = unfold.getInput();
  bool isCpu = target.device == Device::Cpu;
  bool isThin = provablyLess(typeOf(image).getSize(-1), kFewChannels);
  bool isNarrow = isCpu && provablyAtMost(typeOf(matmul).getSize(-1), kFewColumns);
  if (isCpu && isThin && isPlanar(image)) { // A product can read a few planes as they are.
    mlir::ImplicitLocOpBuilder builder(unfold.getLoc(), unfold);
    if (isPadded(image))
      unfold.getInputMutable().set(
          channelsLast(channelsFirst({builder, image}).apply<MaterializeOp>()));
  } else if (isPlanar(image) || (isPadded(image) && (isThin || isNarrow))) {
    store(unfold.getInputMutable());
  }
}

void packOperands(WinogradOp op, const Target &target) {
  if (isPlanar(op.getInput()))
    store(op.getInputMutable());
  mlir::ImplicitLocOpBuilder builder(op.getLoc(), op);
  RegisterTile tile = RegisterTile::choose(target, product(gridOf(op)), typeOf(op).getSize(-1));
  op.getWeightsMutable().set(inPanels({builder, op.getWeights()}, tile.columns()));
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
  for (MatmulOp matmul : llvm::to_vector(function.getOps<MatmulOp>())) {
    Operation *source = sourceOf(matmul.getLhs());
    if (auto unfold = llvm::dyn_cast_if_present<UnfoldOp>(source))
      packImage(matmul, unfold, target);
    // Attention writes its heads side by side at no cost, which gives the product whole rows.
    if (llvm::isa_and_present<AttentionOp>(source) && source->hasOneUse())
      store(matmul.getLhsMutable());
    if (tracker.isWeights(distinctMatrices(matmul.getRhs())) || isTall(matmul, target))
      packRhs(matmul, target);
  }
  for (WinogradOp op : function.getOps<WinogradOp>())
    packOperands(op, target);
}

} // namespace plait
