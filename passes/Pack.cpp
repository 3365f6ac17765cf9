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

/// Stores [.., K, N] as [.., N / width, K / group, width, group], with zeros after the last column.
Formula inPanels(Formula matrices, int64_t width, int64_t group = 1) {
  const Shape &shape = matrices.shape();
  int64_t batch = matrices.rank() - 2;
  Shape split =
      joined<Expr>({ArrayRef(shape).take_front(batch),
                    {floorDiv(shape[batch], group), ceilDiv(shape.back(), width), width}});
  std::vector<int64_t> order = joined<int64_t>({axesFrom(0, batch), {batch + 1, batch, batch + 2}});
  if (group > 1) {
    split.insert(split.begin() + batch + 1, group);
    order = joined<int64_t>({axesFrom(0, batch), {batch + 2, batch, batch + 3, batch + 1}});
  }
  Formula padded = padRows(matrices, width);
  Formula stored = padded.reshape(split).permute(order).apply<MaterializeOp>();
  return dropPadding(stored.permute(inverted(order)).reshape(padded.shape()), shape);
}

Formula packed(Formula matrices, MatmulOp matmul, const Target &target) {
  if (target.device == Device::Cuda)
    return storeWeights(matrices, storedByColumns);
  TensorType result = typeOf(matmul);
  int width = RegisterTile::choose(target, result.getSize(-2), result.getSize(-1)).columns();
  int group = groupOf(matrices.dtype());
  return storeWeights(matrices, [&](Formula part) {
    // Scales and words of nibbles have fewer rows.
    return inPanels(part, width, part.shape() == matrices.shape() ? group : 1);
  });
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

/// Whether a CPU would otherwise stage the right operand for each of several blocks of rows, or
/// have to gather its groups.
bool isCostlyToStage(MatmulOp matmul, const Target &target) {
  constexpr int64_t kTall = 1024;
  return target.device == Device::Cpu &&
         (provablyAtMost(kTall, typeOf(matmul).getSize(-2)) || !isFloat(matmul.getDtype()));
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
  // A product of floats can read a few planes as they are.
  if (isCpu && isThin && isPlanar(image) && isFloat(matmul.getDtype())) {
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
  op.getWeightsMutable().set(
      inPanels({builder, op.getWeights()}, tile.columns(), groupOf(dtypeOf(op.getWeights()))));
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
    if (tracker.isWeights(distinctMatrices(matmul.getRhs())) || isCostlyToStage(matmul, target))
      packRhs(matmul, target);
  }
  for (WinogradOp op : function.getOps<WinogradOp>())
    packOperands(op, target);
  writeOutQuantizedWeights(function);
}

} // namespace plait
