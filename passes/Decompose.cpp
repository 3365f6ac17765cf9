#include "passes/Decompose.h"

#include "ir/Literals.h"
#include "ir/RegisterTile.h"
#include "passes/DeadCode.h"
#include "passes/Fragile.h"
#include "passes/Pack.h"
#include "passes/Passes.h"
#include "passes/Quantized.h"
#include "passes/WeightTracker.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cmath>
#include <numbers>

namespace plait {
namespace {

/// With so few rows, a product uses each element of its right operand too seldom to repay packing.
bool hasFewRows(Value matrices) { return provablyAtMost(typeOf(matrices).getSize(-2), 2); }

/// A GPU's kernel multiplies on tensor cores, and keeps a row of the result in registers.
bool suitsTensorCores(AttentionOp attention) {
  constexpr int64_t kLargestHead = 128;
  auto isSmall = [](Value matrices) {
    int64_t size = typeOf(matrices).getSize(-1).constant().value_or(0);
    return size > 0 && size <= kLargestHead;
  };
  return isHalf(dtypeOf(attention.getQuery())) && isSmall(attention.getQuery()) &&
         isSmall(attention.getValue());
}

bool emitsWhole(AttentionOp attention, const Target &target) {
  return (target.device == Device::Cpu || suitsTensorCores(attention)) &&
         attention.getDtype() != DType::F64 && !hasFewRows(attention.getQuery());
}

bool emitsWhole(MatmulOp matmul, bool rhsIsWeights, const Target &target) {
  TensorType rhs = typeOf(matmul.getRhs());
  bool suitsFewRows = rhsIsWeights && target.device == Device::Cpu;
  bool isOfGroups = target.device == Device::Cpu && matmul.getDtype() == DType::I32 &&
                    bytesOf(rhs.getDType()) < 4 &&
                    mod(rhs.getSize(-2), groupOf(rhs.getDType())) == 0;
  return (accumulatorOf(rhs.getDType()) == DType::F32 || isOfGroups) && rhs.getSize(-2) != 0 &&
         rhs.getSize(-1) != 1 && (suitsFewRows || !hasFewRows(matmul.getLhs()));
}

Formula softmax(Formula x, int64_t axis) {
  Formula powers = (x - x.reduce(Combiner::Max, axis)).apply<ExpOp>();
  return powers * powers.reduce(Combiner::Add, axis).reciprocal();
}

Formula norm(Formula x, NormOp op) {
  auto [y, scale] = normFactors(x, op);
  return y * scale;
}

Formula gelu(Formula x, bool approximate) {
  if (!approximate)
    return x * 0.5 * ((x * (1 / std::numbers::sqrt2)).apply<ErfOp>() + 1);
  return x * geluGate(x);
}

Formula matmul(Formula lhs, Formula rhs, DType dtype) {
  int64_t depthAxis = lhs.rank() - 1;
  Shape shape = joined<Expr>({lhs.shape(), rhs.shape().back()});
  return sumOfProducts(lhs.insertAxis(depthAxis + 1).broadcast(shape),
                       rhs.insertAxis(depthAxis - 1).broadcast(shape), depthAxis, dtype);
}

Formula attention(Formula query, AttentionOp op) {
  Formula weights = attentionWeights(query.getBuilder(), op);
  return weights.cast(query.dtype()).apply<MatmulOp>(op.getValue(), op.getDtype());
}

class Decomposer {
public:
  Decomposer(mlir::func::FuncOp function, const Target &target)
      : target(target), builder(function.getLoc(), function.getContext()) {
    llvm::DenseSet<Value> fragile = findFragileValues(function);
    for (ConvOp conv : function.getOps<ConvOp>())
      isConvFragile[conv] = fragile.contains(conv);
  }

  /// Returns the op to visit next. New ops are visited too, as they may decompose further.
  Operation *visit(Operation *op) {
    mlir::Block *block = op->getBlock();
    Operation *previous = op->getPrevNode();
    builder.setLoc(op->getLoc());
    builder.setInsertionPoint(op);
    if (Value result = writeOut(op)) {
      TensorType type = typeOf(op->getResult(0));
      op->getResult(0).replaceAllUsesWith(
          Formula(builder, result).cast(type.getDType()).reshape(type.getShape()));
      op->erase();
      return previous ? previous->getNextNode() : &block->front();
    }
    tracker.visit(op);
    return op->getNextNode();
  }

private:
  /// The elements of the op's result, perhaps in a wider type. Null if the op stays.
  Value writeOut(Operation *op) {
    auto operand = [&](unsigned number) { return Formula(builder, op->getOperand(number)); };
    return llvm::TypeSwitch<Operation *, Value>(op)
        .Case([&](SoftmaxOp op) { return softmax(operand(0).widened(), op.getAxis()); })
        .Case([&](NormOp op) { return norm(operand(0).widened(), op); })
        .Case([&](GeluOp op) { return gelu(operand(0).widened(), op.getApproximate()); })
        .Case([&](ConvOp op) { return writeOutConv(op); })
        .Case([&](MatmulOp op) { return writeOutMatmul(op); })
        .Case([&](AttentionOp op) {
          return emitsWhole(op, target) ? Value() : attention(operand(0), op);
        })
        .Case([&](DequantizeOp op) { return writeOutDequantize(op); })
        .Case([&](ConcatOp op) { return splitWideConcat(op); })
        .Default(Value());
  }

  Value writeOutConv(ConvOp op) {
    // The convolutions that stand for one are visited before any other, and are fragile as it was.
    if (auto found = isConvFragile.find(op); found != isConvFragile.end()) {
      isFragile = found->second;
      isConvFragile.erase(found);
    }
    if (Value phased = convolveByPhase(builder, op))
      return phased;
    bool isWeights = tracker.isWeights(op.getWeights());
    Value tiled = isFragile || !isFloat(op.getDtype())
                      ? Value()
                      : convolveInTiles(builder, op, isWeights, target);
    return tiled ? tiled : decomposeConv(builder, op);
  }

  /// Weights are left for the pack pass, which decides in what form they are stored.
  Value writeOutDequantize(DequantizeOp op) {
    if (llvm::all_of(op->getOperands(), [&](Value operand) { return tracker.isWeights(operand); }))
      return {};
    return Quantized::match({builder, op})->writeOut();
  }

  Value writeOutMatmul(MatmulOp op) {
    Formula rhs(builder, op.getRhs()), distinct = rhs.with(distinctMatrices(rhs));
    bool isWeights = tracker.isWeights(distinct);
    if (emitsWhole(op, isWeights, target))
      return {};
    if (isWeights && target.device == Device::Cuda) // A warp then sums along each column.
      rhs = storeWeights(distinct, storedByColumns).broadcast(rhs.shape());
    return matmul(rhs.with(op.getLhs()), rhs, op.getDtype());
  }

  /// Each input nests one more branch, and LLVM's time grows much faster than their number. A GPU's
  /// kernel also has room for the addresses of only so many tensors.
  Value splitWideConcat(ConcatOp op) {
    constexpr size_t kMostInputs = 32;
    mlir::ValueRange inputs = op.getInputs();
    if (inputs.size() <= kMostInputs)
      return {};
    SmallVector<Value> parts;
    for (size_t first = 0; first < inputs.size(); first += kMostInputs)
      parts.push_back(MaterializeOp::create(
          builder, ConcatOp::create(builder, inputs.drop_front(first).take_front(kMostInputs),
                                    op.getAxis())));
    return ConcatOp::create(builder, parts, op.getAxis());
  }

  const Target &target;
  mlir::ImplicitLocOpBuilder builder;
  WeightTracker tracker;
  llvm::DenseMap<Operation *, bool> isConvFragile; // Of those that the function had at first.
  bool isFragile = false;
};

} // namespace

Formula geluGate(Formula x) {
  return (x * (x * x * (kGeluSlope * kGeluCubic) + kGeluSlope)).apply<LogisticOp>();
}

std::pair<Formula, Formula> normFactors(Formula x, NormOp op) {
  Formula y = op.getCentered() ? x - x.mean(op.getAxes()) : x;
  return {y, ((y * y).mean(op.getAxes()) + op.getEpsilon()).apply<SqrtOp>().reciprocal()};
}

Formula attentionWeights(mlir::ImplicitLocOpBuilder &builder, AttentionOp op) {
  Formula query(builder, op.getQuery()), key(builder, op.getKey()), bias(builder, op.getBias());
  Formula scores = query.apply<MatmulOp>(key.swapLastAxes(), accumulatorOf(op.getDtype()));
  if (op.getScale() != 1)
    scores = scores * op.getScale();
  if (std::optional<double> splat = matchSplat(bias); splat != 0 || !std::signbit(*splat))
    scores = scores + bias.widened();
  if (matchSplat(op.getKeep()) != 1)
    scores = scores.where(op.getKeep(), op.getFill());
  // Rounding is how a large bias swallows the scores of a masked row.
  Formula weights = scores.cast(op.getDtype()).widened().apply<SoftmaxOp>(scores.rank() - 1);
  return op.getZeroNans() ? weights.where(weights.isNumber(), 0) : weights;
}

Formula sumOfProducts(Formula lhs, Formula rhs, ArrayRef<int64_t> axes, DType dtype) {
  Formula wide = lhs.cast(accumulatorOf(dtype));
  return (wide * rhs.cast(wide.dtype())).reduce(Combiner::Add, axes);
}

void decompose(mlir::func::FuncOp function, const Target &target) {
  Decomposer decomposer(function, target);
  for (Operation *op = &function.front().front(); op;)
    op = decomposer.visit(op);
  eraseDeadOps(function);
}

} // namespace plait
