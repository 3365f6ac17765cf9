// Quantized weights are stored small. What follows a `materialize` is not hoisted, so the ops that
// expand them end up in the kernels that read them.
#include "ir/Literals.h"
#include "passes/DeadCode.h"
#include "passes/Pack.h"
#include "passes/Quantized.h"

namespace plait {
namespace {

constexpr int64_t kNibbles = 8; // In an i32.

/// Weights that would stay in a core's cache even when expanded gain nothing from being small.
bool isWorthKeeping(const Quantized &weights) {
  constexpr int64_t kFewBytes = 160 << 10;
  return bytesOf(weights.codes.dtype()) == 1 && bytesOf(weights.scales.dtype()) > 1 &&
         provablyLess(kFewBytes,
                      typeOf(weights.codes).getCount() * bytesOf(weights.scales.dtype()));
}

/// Stores signed 4-bit `codes` eight to a word along `axis`, and gives them back as i32.
Formula storeNibbles(Formula codes, int64_t axis, Store store) {
  Shape words = codes.shape();
  words[axis] = floorDiv(words[axis], kNibbles);
  Shape split = words, along(words.size() + 1, 1);
  split.insert(split.begin() + axis + 1, kNibbles);
  along[axis + 1] = kNibbles;
  Formula positions = codes.with(IotaOp::create(codes.getBuilder(), kNibbles)).reshape(along);

  Formula nibbles = codes.apply<AndOp>(codes.filled(15)).reshape(split);
  Formula shifts = (positions.cast(DType::I32) * 4).broadcast(split);
  Formula stored = store(nibbles.apply<ShlOp>(shifts).sum(axis + 1).reshape(words));
  return stored.insertAxis(axis + 1)
      .broadcast(split)
      .apply<NibbleOp>(positions.broadcast(split))
      .reshape(codes.shape());
}

/// `perBlock` stores the scales and zeros.
Formula keepSmall(Quantized x, int64_t wordAxis, Store store, Store perBlock) {
  if (x.bits == 4 && mod(x.codes.shape()[wordAxis], kNibbles) == 0) {
    double middle = isSigned(x.codes.dtype()) ? 0 : 8;
    std::optional<double> zero = matchSplat(x.zeros);
    x.zeros =
        zero ? x.zeros.filled(*zero - middle, DType::I16) : x.zeros.cast(DType::I16) + -middle;
    x.codes = storeNibbles(x.codes.cast(DType::I32) + -middle, wordAxis, store);
  } else {
    x.codes = store(x.codes);
  }
  for (Formula *blocks : {&x.scales, &x.zeros})
    if (!matchSplat(*blocks))
      *blocks = perBlock(*blocks);
  DType wide = accumulatorOf(x.scales.dtype());
  return x.weigh(x.centered(isFloat(wide) ? DType::I32 : wide));
}

} // namespace

Formula storeWeights(Formula weights, Store store) {
  if (auto rounded = weights.getDefiningOp<CastOp>();
      rounded && Quantized::match(weights.with(rounded.getInput())))
    return storeWeights(weights.with(rounded.getInput()), store).cast(weights.dtype());
  std::optional<Quantized> quantized = Quantized::match(weights);
  if (!quantized || !isWorthKeeping(*quantized))
    return store(weights);
  return keepSmall(*quantized, weights.rank() - 2, store, [&](Formula blocks) {
    Shape shape = blocks.shape();
    shape.back() = weights.shape().back();
    return store(spread(blocks, shape));
  });
}

void writeOutQuantizedWeights(mlir::func::FuncOp function) {
  auto isLookup = [](mlir::OpOperand &use) {
    return isa<GatherOp>(use.getOwner()) && use.getOperandNumber() == 0;
  };
  auto asItIs = [](Formula x) { return x.apply<MaterializeOp>(); };
  for (DequantizeOp op : llvm::to_vector(function.getOps<DequantizeOp>())) {
    for (mlir::OpOperand &use : llvm::make_early_inc_range(op->getUses())) {
      mlir::ImplicitLocOpBuilder builder(op.getLoc(), use.getOwner());
      Quantized table = *Quantized::match({builder, op});
      if (isLookup(use) && isWorthKeeping(table))
        use.set(keepSmall(table, table.codes.rank() - 1, asItIs, asItIs));
    }
    mlir::ImplicitLocOpBuilder builder(op.getLoc(), op);
    op.replaceAllUsesWith(Value(Quantized::match({builder, op})->writeOut()));
  }
  eraseDeadOps(function);
}

} // namespace plait
