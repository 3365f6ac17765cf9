// A contraction of two dequantized tensors is one of their codes, scaled afterwards:
//
//   (s (a - z)) (t (b - w))  =  s t (a - z) (b - w)
//
// The differences are i16, and their sums are exact. Where the processor multiplies unsigned by
// signed bytes and w is 0, the codes are multiplied as they are, and z times the sum of b is taken
// from the result.
#include "ir/Literals.h"
#include "ir/RegisterTile.h"
#include "passes/DeadCode.h"
#include "passes/Decompose.h"
#include "passes/Passes.h"
#include "passes/Quantized.h"
#include "passes/WeightTracker.h"

namespace plait {
namespace {

/// So many products of two differences of bytes cannot overflow an i32.
constexpr int64_t kDeepest = 1 << 15;

/// The same real numbers, with their bytes in the other type.
Quantized withCodesOf(DType dtype, const Quantized &x) {
  auto shift = [&](Formula bytes) {
    if (bytes.dtype() == dtype)
      return bytes;
    if (std::optional<double> all = matchSplat(bytes))
      return bytes.filled(*all + (isSigned(dtype) ? -128 : 128), dtype);
    return bytes.apply<XorOp>(bytes.filled(isSigned(dtype) ? 128 : -128)).apply<BitcastOp>(dtype);
  };
  return {shift(x.codes), x.scales, shift(x.zeros), 8};
}

Formula padWith(Formula x, const Shape &low, const Shape &high, Value fill) {
  auto isZero = [](const Expr &amount) { return amount == 0; };
  if (llvm::all_of(low, isZero) && llvm::all_of(high, isZero))
    return x;
  return x.apply<PadOp>(fill, low, high, std::vector<int64_t>(x.rank(), 0));
}

class Rewriter {
public:
  Rewriter(Operation *op, bool hasWeights, const Target &target)
      : op(op), conv(dyn_cast<ConvOp>(op)), builder(op->getLoc(), op), target(target),
        hasWeights(hasWeights), rank(typeOf(op->getResult(0)).getRank()),
        lhsDepth(conv ? 1 : rank - 1), rhsDepth(conv ? 1 : rank - 2),
        rhsColumns(conv ? 0 : rank - 1) {}

  /// Null if the op is not one of these.
  Value run() {
    std::optional<Quantized> a = Quantized::match({builder, op->getOperand(0)});
    std::optional<Quantized> b =
        Quantized::match({builder, conv ? op->getOperand(1) : distinctMatrices(op->getOperand(1))});
    DType dtype = dtypeOf(op->getResult(0)), wide = accumulatorOf(dtype);
    if (!a || !b || bytesOf(a->codes.dtype()) != 1 || bytesOf(b->codes.dtype()) != 1 ||
        !a->isPerTensor() || !b->variesOnlyAlong(rhsColumns))
      return {};
    Expr depth = product(permuted(b->codes.shape(), summedAxes()));
    if (isFloat(dtype) ? !provablyAtMost(depth, kDeepest) : a->scales.dtype() != DType::I32)
      return {};

    Quantized signedB = withCodesOf(DType::I8, *b);
    bool inBytes = target.hasByteDot && matchSplat(signedB.zeros) == 0.0 && !isThin() &&
                   (!conv || conv.getGroups() == 1 || mod(b->codes.shape()[1], 4) == 0);
    Formula sums = inBytes ? multiplyBytes(withCodesOf(DType::U8, *a), signedB.codes)
                           : multiplyDifferences(*a, *b);
    Formula scales = perColumn(b->scales.cast(wide) * a->scales.cast(wide));
    return (sums.cast(wide) * spread(scales, sums.shape())).cast(dtype);
  }

private:
  bool isThin() { return conv && hasThinGroups(conv); }

  std::vector<int64_t> summedAxes() const {
    return conv ? axesFrom(1, rank - 1) : std::vector{rhsDepth};
  }

  /// Gives what the right operand has for each column the axes of the result.
  Formula perColumn(Formula x) const {
    return conv ? x.permute(joined<int64_t>({{1, 0}, axesFrom(2, rank - 2)})) : x;
  }

  /// Lengthens the depth to a whole number of the groups that one instruction multiplies.
  Formula fillGroups(Formula x, int64_t axis, DType operands, Value fill) {
    Shape none(rank, 0), high = none;
    if (!conv || conv.getGroups() == 1)
      high[axis] = roundUp(x.shape()[axis], groupOf(operands)) - x.shape()[axis];
    return padWith(x, none, high, fill);
  }

  Formula multiplyDifferences(const Quantized &a, const Quantized &b) {
    Formula lhs = a.centered(DType::I16);
    lhs = fillGroups(lhs, lhsDepth, DType::I16, lhs.scalar(0.0));
    std::optional<double> zero = matchSplat(b.zeros);
    if (!zero)
      return contract(lhs,
                      fillGroups(b.centered(DType::I16), rhsDepth, DType::I16, lhs.scalar(0.0)));
    // In this form the weights stay bytes.
    Formula one = lhs.scalar(1.0).reshape(Shape(rank, 1)), fill = b.codes.scalar(*zero);
    return contract(lhs, fillGroups(b.codes, rhsDepth, DType::I16, fill)
                             .apply<DequantizeOp>(one, fill.reshape(one.shape()), int64_t{8}));
  }

  Formula multiplyBytes(const Quantized &a, Formula b) {
    Formula zero = a.zeros.reshape({}), lhs = fillGroups(a.codes, lhsDepth, DType::U8, zero);
    if (conv) {
      lhs = padWith(lhs, joined<Expr>({{0, 0}, conv.getLow()}),
                    joined<Expr>({{0, 0}, conv.getHigh()}), zero);
    }
    Formula sums = contract(lhs, fillGroups(b, rhsDepth, DType::U8, b.scalar(0.0)));
    return sums - perColumn(b.cast(DType::I32).sum(summedAxes()) * zero.cast(DType::I32));
  }

  Formula contract(Formula lhs, Formula rhs) {
    if (!conv) {
      Shape shape =
          joined<Expr>({ArrayRef(lhs.shape()).drop_back(2), ArrayRef(rhs.shape()).take_back(2)});
      return lhs.apply<MatmulOp>(rhs.broadcast(shape), DType::I32);
    }
    Shape none(rank - 2, 0);
    bool isPadded = lhs.dtype() == DType::U8;
    auto direct = ConvOp::create(builder, lhs, rhs, conv.getStrides(), conv.getDilations(),
                                 isPadded ? none : conv.getLow(), isPadded ? none : conv.getHigh(),
                                 conv.getGroups(), DType::I32);
    Value tiled = isPadded ? Value() : convolveInTiles(builder, direct, hasWeights, target);
    return lhs.with(tiled ? tiled : direct);
  }

  Operation *op;
  ConvOp conv; // Null for a matmul.
  mlir::ImplicitLocOpBuilder builder;
  const Target &target;
  bool hasWeights;
  int64_t rank, lhsDepth, rhsDepth, rhsColumns;
};

/// Quantizing a product again need not divide: its scales have been reassociated anyway. `value` is
/// such a product, perhaps with a bias added or clipped.
void multiplyByReciprocals(Value value, const WeightTracker &tracker, int depth = 3) {
  for (Operation *user : llvm::to_vector(value.getUsers())) {
    if (depth > 0 && isa<AddOp, MaxOp, MinOp>(user) && tracker.isWeights(user->getOperand(1)))
      multiplyByReciprocals(user->getResult(0), tracker, depth - 1);
    auto quotient = dyn_cast<DivOp>(user);
    auto scale = quotient ? quotient.getRhs().getDefiningOp<BroadcastOp>() : nullptr;
    if (!scale || !tracker.isWeights(scale.getInput()) || dtypeOf(value) != DType::F32 ||
        !llvm::all_of(quotient->getUsers(), llvm::IsaPred<RoundOp>))
      continue;
    mlir::ImplicitLocOpBuilder builder(quotient.getLoc(), quotient);
    Formula x(builder, value);
    quotient.replaceAllUsesWith(Value(x * x.with(scale.getInput()).reciprocal()));
  }
}

} // namespace

void useIntegers(mlir::func::FuncOp function, const Target &target) {
  if (target.device != Device::Cpu || function.getOps<DequantizeOp>().empty())
    return;
  WeightTracker tracker;
  for (Operation &op : function.front())
    tracker.visit(&op);
  for (Operation &op : function.front())
    if (isa<MatmulOp, ConvOp>(op))
      if (Value result = Rewriter(&op, tracker.isWeights(op.getOperand(1)), target).run()) {
        op.getResult(0).replaceAllUsesWith(result);
        multiplyByReciprocals(result, tracker);
      }
  eraseDeadOps(function);
}

} // namespace plait
