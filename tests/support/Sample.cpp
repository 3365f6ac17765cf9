#include "tests/support/Sample.h"

#include "ir/reference/Elements.h"
#include "tests/support/Programs.h"

#include <cmath>

namespace plait::test {
namespace {

using reference::read;

/// Leaves room below the largest f16, so that nothing is close to overflowing.
constexpr double kLargestRounded = 1e3;
constexpr double kLargestRelativeNoise = 1.0 / 16;

bool hasElement(const Sample &sample, bool (*test)(double)) {
  return llvm::any_of(read<double>(sample.data), test);
}

bool isNegativeZero(double x) { return x == 0 && std::signbit(x); }
bool isInfinite(double x) { return std::isinf(x); }
bool isNotFinite(double x) { return !std::isfinite(x); }

std::optional<Combiner> combinerOf(Operation *op) {
  if (isa<MinOp, MaxOp>(op))
    return isa<MinOp>(op) ? Combiner::Min : Combiner::Max;
  auto combiner = op->getAttrOfType<CombinerAttr>("combiner");
  return combiner ? std::optional(combiner.getValue()) : std::nullopt;
}

/// Whether a tiny change in an operand can make a large one in the result.
bool jumps(Operation *op) {
  return !isFloat(dtypeOf(op->getResult(0))) ||
         isa<FloorOp, CeilOp, RoundOp, RemOp, PowOp, Atan2Op>(op);
}

/// Whether implementations may round the result differently, given the same operands.
bool rounds(Operation *op) {
  if (!isFloat(dtypeOf(op->getResult(0))))
    return false;
  if (std::optional<Combiner> combiner = combinerOf(op))
    return combiner == Combiner::Add || combiner == Combiner::Mul;
  return !isa<MovementOp, GatherOp, ConstantOp, NegOp, AbsOp, FloorOp, CeilOp, RoundOp, SelectOp,
              CastOp, MaterializeOp>(op);
}

/// Whether the IR leaves the result open for this operand.
bool isUnspecified(Operation *op, const Sample &operand) {
  if (operand.noise > 0 && jumps(op))
    return true;
  std::optional<Combiner> combiner = combinerOf(op);
  if (op->hasTrait<Contraction>() || combiner == Combiner::Mul)
    return hasElement(operand, isNotFinite);
  return combiner && hasElement(operand, isNegativeZero);
}

/// The error that `op` adds by itself.
double roundingError(Operation *op, ArrayRef<Sample> operands, const Tensor &result,
                     DType precision) {
  double largest = magnitudeOf(result), products = 1;
  for (const Sample &operand : operands.take_front(3)) {
    largest = std::max(largest, magnitudeOf(operand.data));
    products *= std::max(magnitudeOf(operand.data), 1.0);
  }
  DType dtype = result.dtype();
  if (op->hasTrait<Contraction>()) {
    largest = std::max(largest, products);
    DType narrowest = operands.front().data.dtype();
    if (isa<AttentionOp>(op) || narrowest == DType::F32) // Attention rounds its weights too.
      dtype = narrowest == DType::F32 ? precision : narrowest;
  }
  // The errors of a sum add up like a random walk, and no sum is longer than its operand. A scatter
  // sums its updates in the result itself.
  bool isScatter = isa<ScatterOp>(op);
  double steps = op->hasTrait<Pointwise>() ? 0 : std::sqrt(operands[isScatter].data.count());
  DType sums = isScatter ? dtype : accumulatorOf(result.dtype());
  return largest * (epsilonOf(dtype) + (2 + steps / 2) * epsilonOf(sums));
}

/// `sample` with its noise added to each element: with `sign`, or if that is 0, with either sign.
Tensor disturb(const Sample &sample, int sign, Random &random) {
  if (sample.noise == 0)
    return sample.data;
  std::vector<double> numbers = read<double>(sample.data);
  for (double &number : numbers)
    number += sample.noise * (sign != 0 ? sign : random.pick({-1, 1}));
  return reference::write(sample.data.dtype(), sample.data.sizes(), numbers);
}

double distance(const Tensor &a, const Tensor &b) {
  double largest = 0;
  for (auto [x, y] : llvm::zip(read<double>(a), read<double>(b)))
    if (x != y && !(std::isnan(x) && std::isnan(y)))
      largest = std::max(largest, std::isnan(x - y) ? INFINITY : std::fabs(x - y));
  return largest;
}

/// The error that the operands pass on, found by trying.
double inheritedError(Operation *op, ArrayRef<Sample> operands, const Tensor &result,
                      const SymbolValues &symbols, Random &random) {
  double error = 0;
  for (int sign : {1, -1, 0, 0}) {
    std::vector<Tensor> disturbed;
    for (const Sample &operand : operands)
      disturbed.push_back(disturb(operand, sign, random));
    error = std::max(error, distance(evaluate(op, disturbed, symbols).front(), result));
  }
  return error;
}

bool isMeaningful(const Sample &rounded) {
  double magnitude = magnitudeOf(rounded.data);
  // A half that overflows here may not where it is kept in f32.
  return magnitude <= kLargestRounded &&
         rounded.noise <= std::max(magnitude, 1.0) * kLargestRelativeNoise &&
         !(isHalf(rounded.data.dtype()) && hasElement(rounded, isInfinite));
}

} // namespace

std::optional<std::vector<Sample>> sampleResults(Operation *op, ArrayRef<Sample> operands,
                                                 const SymbolValues &symbols, DType precision,
                                                 Random &random) {
  std::vector<Tensor> data;
  double noise = 0;
  for (const Sample &operand : operands) {
    if (isUnspecified(op, operand))
      return std::nullopt;
    data.push_back(operand.data);
    noise = std::max(noise, operand.noise);
  }
  std::vector<Sample> results;
  for (const Tensor &result : evaluate(op, data, symbols))
    results.push_back({result, noise});
  if (!rounds(op) && !(noise > 0 && isa<CastOp>(op)))
    return results;
  Sample &result = results.front();
  result.noise = roundingError(op, operands, result.data, precision);
  // Some noise always remains, since even a product with 0 takes its sign from the other factor.
  double least = op->hasTrait<Pointwise>() ? std::numeric_limits<double>::min() : noise;
  if (noise > 0)
    result.noise += std::max(inheritedError(op, operands, result.data, symbols, random), least);
  return isMeaningful(result) ? std::optional(results) : std::nullopt;
}

} // namespace plait::test
