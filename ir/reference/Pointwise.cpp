#include "ir/reference/Evaluators.h"

#include <functional>
#include <numbers>

namespace plait::reference {
namespace {

/// What an op does to one element. A unary op ignores the second argument.
template <typename Number> using Function = std::function<Number(Number, Number)>;

/// Picks the function of one op.
template <typename Number> struct Table {
  template <typename Op> Table &binary(Function<Number> function) {
    if (isa<Op>(op))
      found = std::move(function);
    return *this;
  }

  template <typename Op> Table &unary(Number (*function)(Number)) {
    return binary<Op>([=](Number x, Number) { return function(x); });
  }

  template <typename Op> Table &combining(Combiner combiner) {
    return binary<Op>([=](Number a, Number b) { return combine(combiner, a, b); });
  }

  Operation *op;
  Function<Number> found = nullptr;
};

double exactGelu(double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }

double approximateGelu(double x) {
  double inner = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
  return x / (1 + std::exp(-2 * inner)); // (1 + tanh) / 2, which does not cancel in this form.
}

Integer power(Integer base, Integer exponent) {
  if (exponent < 0 && base != 1 && base != -1)
    return 0;
  Integer result = 1;
  for (; exponent != 0; exponent /= 2, base = multiply(base, base))
    if (exponent % 2 != 0)
      result = multiply(result, base);
  return result;
}

bool shiftsAllOut(Integer amount) { return amount < 0 || amount >= 64; }

void addOwnOps(Table<double> &table) {
  auto gelu = dyn_cast<GeluOp>(table.op);
  table.unary<AbsOp>(std::fabs)
      .unary<FloorOp>(std::floor)
      .unary<CeilOp>(std::ceil)
      .unary<RoundOp>(std::nearbyint)
      .unary<SqrtOp>(std::sqrt)
      .unary<ExpOp>(std::exp)
      .unary<Expm1Op>(std::expm1)
      .unary<LogOp>(std::log)
      .unary<Log1pOp>(std::log1p)
      .unary<LogisticOp>([](double x) { return 1 / (1 + std::exp(-x)); })
      .unary<TanhOp>(std::tanh)
      .unary<ErfOp>(std::erf)
      .unary<SinOp>(std::sin)
      .unary<CosOp>(std::cos)
      .unary<GeluOp>(gelu && gelu.getApproximate() ? approximateGelu : exactGelu)
      .binary<DivOp>(std::divides())
      .binary<RemOp>([](double a, double b) { return std::fmod(a, b); })
      .binary<PowOp>([](double a, double b) { return std::pow(a, b); })
      .binary<Atan2Op>([](double a, double b) { return std::atan2(a, b); });
}

void addOwnOps(Table<Integer> &table) {
  Integer ones = dtypeOf(table.op->getResult(0)) == DType::Bool ? 1 : -1;
  table.unary<AbsOp>([](Integer x) { return x < 0 ? -x : x; })
      .binary<NotOp>([=](Integer x, Integer) { return x ^ ones; })
      .binary<DivOp>([](Integer a, Integer b) { return b == 0 ? 0 : a / b; })
      .binary<RemOp>([](Integer a, Integer b) { return b == 0 ? 0 : a % b; })
      .binary<PowOp>(power)
      .binary<AndOp>(std::bit_and())
      .binary<OrOp>(std::bit_or())
      .binary<XorOp>(std::bit_xor())
      .binary<NibbleOp>([](Integer a, Integer b) { return (((a >> 4 * (b & 7)) & 15) ^ 8) - 8; })
      .binary<ShlOp>([](Integer a, Integer b) { return shiftsAllOut(b) ? 0 : a << b; })
      .binary<ShrOp>([](Integer a, Integer b) { return a >> (shiftsAllOut(b) ? 64 : b); });
}

template <typename Number> Function<Number> comparison(Predicate predicate) {
  switch (predicate) {
  case Predicate::Eq:
    return std::equal_to();
  case Predicate::Ne:
    return std::not_equal_to();
  case Predicate::Lt:
    return std::less();
  case Predicate::Le:
    return std::less_equal();
  }
  llvm_unreachable("unknown predicate");
}

template <typename Number> Function<Number> functionOf(Operation *op) {
  if (auto compare = dyn_cast<CompareOp>(op))
    return comparison<Number>(compare.getPredicate());
  Table<Number> table{op};
  table
      .template unary<CastOp>([](Number x) { return x; }) // Writing the result converts it.
      .template unary<NegOp>([](Number x) { return -x; })
      .template binary<SubOp>(std::minus())
      .template combining<AddOp>(Combiner::Add)
      .template combining<MulOp>(Combiner::Mul)
      .template combining<MinOp>(Combiner::Min)
      .template combining<MaxOp>(Combiner::Max);
  addOwnOps(table);
  assert(table.found && "the interpreter lacks a pointwise op");
  return table.found;
}

template <typename Number> std::vector<Number> compute(Operation *op, ArrayRef<Tensor> operands) {
  std::vector<Number> last = read<Number>(operands.back());
  if (isa<SelectOp>(op)) {
    for (auto [result, holds, onTrue] :
         llvm::zip(last, read<Integer>(operands[0]), read<Number>(operands[1])))
      result = holds ? onTrue : result;
  } else {
    std::ranges::transform(read<Number>(operands.front()), last, last.begin(),
                           functionOf<Number>(op));
  }
  return last;
}

} // namespace

Tensor evaluatePointwise(Operation *op, ArrayRef<Tensor> operands) {
  if (isa<MaterializeOp, StopGradientOp>(op))
    return operands.front();
  if (auto bitcast = dyn_cast<BitcastOp>(op)) {
    Tensor result(bitcast.getDtype(), operands.front().sizes());
    llvm::copy(operands.front().bytes(), result.bytes().begin());
    return result;
  }
  return withNumberType(operands.back().dtype(), [&]<typename Number>(Number) {
    return write(dtypeOf(op->getResult(0)), operands.back().sizes(), compute<Number>(op, operands));
  });
}

Tensor evaluateDequantize(const Tensor &codes, const Tensor &scales, const Tensor &zeros,
                          int64_t bits) {
  // Each axis becomes two: the blocks, and the elements of one.
  Lattice all(scales.sizes()), blocks = all.along({});
  for (auto [size, count, stride] : llvm::zip(codes.sizes(), all.sizes, all.strides)) {
    llvm::append_values(blocks.sizes, count, count ? size / count : 0);
    llvm::append_values(blocks.strides, stride, 0);
  }
  return withNumberType(scales.dtype(), [&]<typename Number>(Number) {
    std::vector<Number> factors = read<Number>(scales), results;
    std::vector<Integer> origins = read<Integer>(zeros);
    std::vector<Integer> numbers = read<Integer>(codes);
    for (Integer sign = isSigned(codes.dtype()) ? 8 : 0; Integer &code : numbers)
      code = bits == 4 ? ((code & 15) ^ sign) - sign : code;
    for (auto [code, block] : llvm::zip_equal(numbers, blocks.positions()))
      results.push_back(multiply(static_cast<Number>(code - origins[block]), factors[block]));
    return write(scales.dtype(), codes.sizes(), results);
  });
}

} // namespace plait::reference
