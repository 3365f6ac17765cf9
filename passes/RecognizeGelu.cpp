// GELU is x * (1 + gate) / 2, where the gate is erf or tanh of a polynomial in x. Exporters group
// the products in many ways, so both the result and the gate's input are compared as polynomials.
#include "ir/Literals.h"
#include "passes/Decompose.h"
#include "passes/Recognize.h"

#include <cmath>
#include <map>
#include <numbers>

namespace plait {
namespace {

/// No form nests more ops than this on either side of the gate.
constexpr int kDeepestForm = 5;

/// The coefficient of each term, by its powers of x and of the gate.
using Polynomial = std::map<std::pair<int, int>, double>;

Polynomial add(Polynomial a, const Polynomial &b) {
  for (auto [powers, coefficient] : b)
    a[powers] += coefficient;
  return a;
}

Polynomial multiply(const Polynomial &a, const Polynomial &b) {
  Polynomial result;
  for (auto [p, left] : a)
    for (auto [q, right] : b)
      result[{p.first + q.first, p.second + q.second}] += left * right;
  return result;
}

/// A guess at the two values that a GELU is made of.
struct Candidate {
  Value x, gate;

  std::optional<Polynomial> expand(Value value, int depth) const {
    if (value == x || value == gate)
      return Polynomial{{{value == x, value == gate}, 1}};
    if (std::optional<double> number = matchSplat(value))
      return Polynomial{{{0, 0}, *number}};
    Operation *op = value.getDefiningOp();
    if (depth == 0 || !llvm::isa_and_present<AddOp, MulOp, DivOp>(op))
      return std::nullopt;
    std::optional<Polynomial> lhs = expand(op->getOperand(0), depth - 1), rhs;
    if (!isa<DivOp>(op))
      rhs = expand(op->getOperand(1), depth - 1);
    else if (WithNumber scaled = matchScaled(value); scaled.value)
      rhs = Polynomial{{{0, 0}, scaled.number}};
    if (!lhs || !rhs)
      return std::nullopt;
    return isa<AddOp>(op) ? add(*lhs, *rhs) : multiply(*lhs, *rhs);
  }

  bool equals(Value value, const Polynomial &expected) const {
    std::optional<Polynomial> actual = expand(value, kDeepestForm);
    return actual && std::ranges::equal(*actual, expected, [&](const auto &a, const auto &b) {
             return a.first == b.first && isRounded(a.second, b.second, dtypeOf(x));
           });
  }
};

Polynomial gateInput(bool approximate) {
  double slope = std::sqrt(2 / std::numbers::pi);
  return approximate ? Polynomial{{{1, 0}, slope}, {{3, 0}, slope * kGeluCubic}}
                     : Polynomial{{{1, 0}, 1 / std::numbers::sqrt2}};
}

/// Every operand on the way to the gate depends on x unless it is a number, so any path finds x.
Value findInput(Operation *gate) {
  Polynomial expected = gateInput(isa<TanhOp>(gate));
  Value x = gate->getOperand(0);
  for (int depth = 0; depth < kDeepestForm; ++depth) {
    Operation *op = x.getDefiningOp();
    if (!llvm::isa_and_present<AddOp, MulOp, DivOp>(op))
      break;
    x = op->getOperand(matchSplat(op->getOperand(0)) ? 1 : 0);
    if (Candidate{x, gate->getResult(0)}.equals(gate->getOperand(0), expected))
      return x;
  }
  return {};
}

Value findResult(const Candidate &candidate) {
  Value value = candidate.gate;
  for (int depth = 0; depth < kDeepestForm && value.hasOneUse(); ++depth) {
    Operation *user = *value.user_begin();
    if (!user->hasTrait<Pointwise>())
      break;
    value = user->getResult(0);
    if (candidate.equals(value, {{{1, 0}, 0.5}, {{1, 1}, 0.5}}))
      return value;
  }
  return {};
}

} // namespace

void recognizeGelu(mlir::ImplicitLocOpBuilder &builder, Operation *op) {
  Value x = isa<ErfOp, TanhOp>(op) ? findInput(op) : Value();
  Value result = x ? findResult({x, op->getResult(0)}) : Value();
  if (result && absorb(builder, result, x))
    result.replaceAllUsesWith(GeluOp::create(builder, x, isa<TanhOp>(op)));
}

} // namespace plait
