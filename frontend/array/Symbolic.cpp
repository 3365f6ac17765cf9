#include "frontend/array/Symbolic.h"

#include "frontend/array/Sizes.h"
#include "ir/reference/Elements.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

namespace plait::array {
namespace {

using MaybeFraction = std::optional<Fraction>;

/// Factors such as 0.5 and 1.25 scale a size exactly, while 0.7 rounds.
constexpr int64_t kLargestExactDenominator = 256;
/// Stops a long chain of min and max from growing exponentially.
constexpr int64_t kMostAtoms = 256;

/// Whether a float holds `x` without rounding. Any other quotient may only be rounded to a whole.
bool isExact(const Fraction &x) {
  int64_t denominator = x.denominator.constant().value_or(0);
  return denominator > 0 && kLargestExactDenominator % denominator == 0;
}

/// Sizes would wrap around or round in the other types.
bool holdsSizes(DType dtype) {
  return llvm::is_contained({DType::Bool, DType::I32, DType::I64, DType::F32, DType::F64}, dtype);
}

/// These give 1 for true and 0 for false.
Expr isPositive(const Expr &x) { return min(max(x, 0), 1); }
Expr isNonzero(const Expr &x) { return isPositive(x) + isPositive(-x); }

Expr truncatedDiv(const Expr &a, const Expr &divisor) {
  return floorDiv(max(a, 0), divisor) - floorDiv(max(-a, 0), divisor);
}

MaybeFraction quotient(const Fraction &a, const Fraction &b) {
  Fraction result{a.numerator * b.denominator, a.denominator * b.numerator};
  if (provablyLess(result.denominator, 0))
    result = {-result.numerator, -result.denominator};
  if (result.denominator == 0 || !provablyAtMost(0, result.denominator))
    return std::nullopt;
  return result;
}

Fraction combine(Combiner combiner, const Fraction &a, const Fraction &b) {
  if (combiner == Combiner::Mul)
    return {a.numerator * b.numerator, a.denominator * b.denominator};
  Expr denominator = max(a.denominator, b.denominator); // Both are powers of two.
  Expr x = a.numerator * floorDiv(denominator, a.denominator);
  Expr y = b.numerator * floorDiv(denominator, b.denominator);
  if (combiner == Combiner::Add)
    return {x + y, denominator};
  return {combiner == Combiner::Min ? min(x, y) : max(x, y), denominator};
}

Fraction negated(const Fraction &x) { return {-x.numerator, x.denominator}; }

Expr compare(Predicate predicate, const Fraction &a, const Fraction &b) {
  Expr gap = combine(Combiner::Add, b, negated(a)).numerator;
  if (predicate == Predicate::Lt || predicate == Predicate::Le)
    return isPositive(predicate == Predicate::Lt ? gap : gap + 1);
  return predicate == Predicate::Ne ? isNonzero(gap) : 1 - isNonzero(gap);
}

MaybeFraction divide(Operation *op, const Fraction &a, const Fraction &b) {
  MaybeFraction ratio = quotient(a, b);
  if (!ratio || isFloat(dtypeOf(op->getResult(0))))
    return isa<DivOp>(op) ? ratio : std::nullopt;
  Expr whole = truncatedDiv(ratio->numerator, ratio->denominator);
  return Fraction{isa<DivOp>(op) ? whole : a.numerator - whole * b.numerator};
}

/// If `op` rounds a float to a whole number: that number.
std::optional<Expr> roundToWhole(Operation *op, const Fraction &x) {
  if (isa<FloorOp>(op))
    return floorDiv(x.numerator, x.denominator);
  if (isa<CeilOp>(op))
    return ceilDiv(x.numerator, x.denominator);
  if (isa<CastOp>(op) && isFloat(dtypeOf(op->getOperand(0))) &&
      isInteger(dtypeOf(op->getResult(0))))
    return truncatedDiv(x.numerator, x.denominator);
  return std::nullopt;
}

MaybeFraction applyPointwise(Operation *op, ArrayRef<Fraction> x, AssumeExact assumeExact) {
  if (auto whole = roundToWhole(op, x[0])) {
    assumeExact(x[0].numerator);
    return Fraction{*whole};
  }
  if (!llvm::all_of(x, isExact))
    return std::nullopt;
  bool isBool = dtypeOf(op->getResult(0)) == DType::Bool;
  auto ifBool = [&](const Fraction &result) {
    return isBool ? MaybeFraction(result) : std::nullopt;
  };
  return llvm::TypeSwitch<Operation *, MaybeFraction>(op)
      .Case([&](AddOp) { return combine(Combiner::Add, x[0], x[1]); })
      .Case([&](SubOp) { return combine(Combiner::Add, x[0], negated(x[1])); })
      .Case([&](MulOp) { return combine(Combiner::Mul, x[0], x[1]); })
      .Case([&](MinOp) { return combine(Combiner::Min, x[0], x[1]); })
      .Case([&](MaxOp) { return combine(Combiner::Max, x[0], x[1]); })
      .Case([&](AndOp) { return ifBool(combine(Combiner::Min, x[0], x[1])); })
      .Case([&](OrOp) { return ifBool(combine(Combiner::Max, x[0], x[1])); })
      .Case([&](NotOp) { return ifBool({1 - x[0].numerator}); })
      .Case([&](NegOp) { return negated(x[0]); })
      .Case([&](AbsOp) { return combine(Combiner::Max, x[0], negated(x[0])); })
      .Case<DivOp, RemOp>([&](auto) { return divide(op, x[0], x[1]); })
      .Case([&](CastOp) { return isBool ? Fraction{isNonzero(x[0].numerator)} : x[0]; })
      .Case([&](CompareOp op) { return Fraction{compare(op.getPredicate(), x[0], x[1])}; })
      .Case([&](SelectOp) {
        return combine(Combiner::Add, combine(Combiner::Mul, x[0], x[1]),
                       combine(Combiner::Mul, {1 - x[0].numerator}, x[2]));
      })
      .Default([](Operation *) { return std::nullopt; });
}

/// The elements of the operands of one op.
struct Operands {
  MaybeFraction at(Value operand, const Index &index) const {
    const Fractions &all = elements[llvm::find(op->getOperands(), operand) - op->operand_begin()];
    int64_t position = linearize(index, shapeOf(operand)).constant().value_or(-1);
    return position >= 0 && position < std::ssize(all) ? MaybeFraction(all[position])
                                                       : std::nullopt;
  }

  Operation *op;
  ArrayRef<Fractions> elements;
};

MaybeFraction followMovement(mlir::OpResult result, const Index &index, const Operands &operands) {
  for (const Source &source :
       cast<MovementOp>(result.getOwner()).getSources(result.getResultNumber(), index)) {
    if (llvm::all_of(source.conditions, std::bind_front(provablyAtMost, 0)))
      return operands.at(source.value, source.index);
    if (llvm::none_of(source.conditions, [](const Expr &x) { return provablyLess(x, 0); }))
      break;
  }
  return std::nullopt;
}

MaybeFraction followGather(GatherOp op, ArrayRef<Expr> index, const Operands &operands) {
  size_t rank = shapeOf(op.getIndices().front()).size();
  Index source = index.take_front(op.getAxis());
  for (Value indices : op.getIndices()) {
    const Expr &size = shapeOf(op.getInput())[source.size()];
    MaybeFraction picked = operands.at(indices, index.slice(op.getAxis(), rank));
    Expr position = picked ? wrapIndex(picked->numerator, size) : -1;
    if (!provablyAtMost(0, position) || !provablyLess(position, size))
      return std::nullopt;
    source.push_back(position);
  }
  llvm::append_range(source, index.drop_front(op.getAxis() + rank));
  return operands.at(op.getInput(), source);
}

MaybeFraction applyReduction(ReduceOp op, const Index &index, const Fractions &input) {
  MaybeFraction total;
  for (auto [position, element] : llvm::enumerate(input)) {
    Index target = delinearize(static_cast<int64_t>(position), shapeOf(op.getInput()));
    for (int64_t axis : op.getAxes())
      target[axis] = 0;
    if (target == index)
      total = total ? combine(op.getCombiner(), *total, element) : element;
  }
  return total;
}

MaybeFraction elementAt(mlir::OpResult result, int64_t position, ArrayRef<Fractions> operands,
                        AssumeExact assumeExact) {
  Operation *op = result.getOwner();
  if (auto size = dyn_cast<SizeOp>(op))
    return Fraction{size.getValue()};
  if (op->hasTrait<Pointwise>()) {
    auto pick = [&](const Fractions &operand) { return operand[position]; };
    return applyPointwise(op, llvm::map_to_vector(operands, pick), assumeExact);
  }
  Index index = delinearize(position, shapeOf(result));
  if (isa<MovementOp>(op))
    return followMovement(result, index, {op, operands});
  if (auto gather = dyn_cast<GatherOp>(op))
    return followGather(gather, index, {op, operands});
  if (auto reduce = dyn_cast<ReduceOp>(op); reduce && !isFloat(dtypeOf(result)))
    return applyReduction(reduce, index, operands[0]);
  return std::nullopt;
}

MaybeFraction toFraction(double real) {
  for (int64_t denominator = 1; denominator <= kLargestExactDenominator; denominator *= 2) {
    double numerator = real * static_cast<double>(denominator);
    bool isNegativeZero = real == 0 && std::signbit(real);
    if (numerator == std::floor(numerator) && std::abs(numerator) <= kLargestExactFloat &&
        !isNegativeZero)
      return Fraction{static_cast<int64_t>(numerator), denominator};
  }
  return std::nullopt;
}

} // namespace

std::optional<Fractions> toFractions(const Tensor &tensor) {
  if (!holdsSizes(tensor.dtype()))
    return std::nullopt;
  Fractions elements;
  if (!isFloat(tensor.dtype())) {
    for (reference::Integer integer : reference::read<reference::Integer>(tensor))
      elements.push_back({static_cast<int64_t>(integer)});
    return elements;
  }
  for (double real : reference::read<double>(tensor)) {
    MaybeFraction element = toFraction(real);
    if (!element)
      return std::nullopt;
    elements.push_back(*element);
  }
  return elements;
}

std::optional<Tensor> toTensor(const Fractions &elements, TensorType type) {
  std::optional<std::vector<int64_t>> sizes = type.getStaticShape();
  auto isConstant = [](const Fraction &x) {
    return x.numerator.constant() && x.denominator.constant();
  };
  if (!sizes || !llvm::all_of(elements, isConstant))
    return std::nullopt;
  return reference::withNumberType(type.getDType(), [&]<typename Number>(Number) {
    std::vector<Number> numbers;
    for (const Fraction &x : elements)
      numbers.push_back(static_cast<Number>(x.numerator.constantTerm()) /
                        static_cast<Number>(x.denominator.constantTerm()));
    return reference::write(type.getDType(), *sizes, numbers);
  });
}

std::optional<Fractions> evaluateSymbolically(mlir::OpResult result, ArrayRef<Fractions> operands,
                                              AssumeExact assumeExact) {
  if (!holdsSizes(dtypeOf(result)))
    return std::nullopt;
  Fractions elements;
  try {
    for (int64_t position = 0; position < typeOf(result).getCount().constantTerm(); ++position) {
      MaybeFraction element = elementAt(result, position, operands, assumeExact);
      if (!element || complexityOf(element->numerator) > kMostAtoms)
        return std::nullopt;
      elements.push_back(*element);
    }
  } catch (const Error &) {
    return std::nullopt; // A coefficient overflowed, where the op itself wraps around.
  }
  return elements;
}

} // namespace plait::array
