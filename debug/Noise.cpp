#include "debug/Noise.h"

#include "ir/Dialect.h"
#include "ir/reference/Elements.h"

#include <bit>
#include <cmath>

namespace plait {
namespace {

struct Format {
  int fractionBits;
  double smallestNormal, largest;
};

Format formatOf(DType dtype) {
  switch (dtype) {
  case DType::F16:
    return {10, 0x1p-14, 65504};
  case DType::BF16:
    return {7, 0x1p-126, 0x1.fep127};
  case DType::F32:
    return {23, 0x1p-126, 0x1.fffffep127};
  default:
    return {52, 0x1p-1022, 0x1.fffffffffffffp1023};
  }
}

/// From -1 to 1. It depends on the number, not on its place, so that ties stay ties.
double jitterOf(double number, int sample) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  uint64_t bits = std::bit_cast<uint64_t>(number) + sample / 2 * kGoldenRatio;
  for (int round = 0; round < 3; ++round)
    bits = (bits ^ bits >> 32) * kGoldenRatio;
  return static_cast<double>(static_cast<int64_t>(bits)) * (sample % 2 == 0 ? 0x1p-63 : -0x1p-63);
}

/// Moves elements by a few units in the last place of `precision`.
Tensor shake(const Tensor &tensor, DType precision, int sample) {
  if (!isFloat(tensor.dtype()))
    return tensor;
  // Long sums and transcendentals err by several units of f32, which is less than one of a half.
  double amplitude = epsilonOf(precision) * (isHalf(precision) ? 1 : 16);
  Format format = formatOf(precision);
  double limit = formatOf(tensor.dtype()).largest;
  // A number that leaves half its digits 0, as an index or a count does, is most likely exact.
  uint64_t lowDigits = (uint64_t{1} << (52 - format.fractionBits / 2)) - 1;
  std::vector<double> numbers = reference::read<double>(tensor);
  for (double &x : numbers)
    if (std::isfinite(x) && (std::bit_cast<uint64_t>(x) & lowDigits) != 0)
      x = std::clamp(x + std::max(std::abs(x), format.smallestNormal) * amplitude *
                             jitterOf(x, sample),
                     -limit, limit);
  return reference::write(tensor.dtype(), tensor.sizes(), numbers);
}

/// Whether it adds up many elements, whose errors need not cancel where they do.
bool accumulates(Operation *op) {
  if (auto combiner = op->getAttrOfType<CombinerAttr>("combiner"))
    return combiner.getValue() == Combiner::Add || combiner.getValue() == Combiner::Mul;
  return op->hasTrait<Contraction>() || op->hasTrait<Composite>();
}

bool rounds(Operation *op) {
  if (isa<CastOp>(op))
    return isFloat(dtypeOf(op->getOperand(0))) &&
           bytesOf(dtypeOf(op->getResult(0))) <= bytesOf(dtypeOf(op->getOperand(0)));
  return accumulates(op) || op->hasTrait<Costly>() || isa<AddOp, SubOp, MulOp>(op);
}

} // namespace

double epsilonOf(DType dtype) { return std::ldexp(1, -formatOf(dtype).fractionBits); }

Interceptor addNoise(int sample, DType precision) {
  return [=](Operation *op, ArrayRef<Tensor> given, Evaluation evaluate) {
    std::vector<Tensor> operands = given;
    for (Tensor &operand : llvm::MutableArrayRef(operands).take_front(accumulates(op) ? 3 : 0)) {
      bool isLowered = op->hasTrait<Contraction>() && operand.dtype() == DType::F32;
      operand = shake(operand, isLowered ? precision : operand.dtype(), sample);
    }
    std::vector<Tensor> results = evaluate(operands);
    if (rounds(op))
      results.front() = shake(results.front(), results.front().dtype(), sample);
    return results;
  };
}

} // namespace plait
