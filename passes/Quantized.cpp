#include "passes/Quantized.h"

#include "ir/Literals.h"

namespace plait {
namespace {

/// The shape for `blocks` once their tensor is reshaped, if that only adds or drops axes of size 1.
std::optional<Shape> followReshape(const Shape &blocks, const Shape &from, const Shape &to) {
  Shape result(to.size(), 1);
  if (product(blocks) == 1)
    return result;
  size_t axis = 0;
  for (auto [size, count] : llvm::zip(from, blocks)) {
    if (size == 1)
      continue;
    while (axis < to.size() && to[axis] == 1)
      ++axis;
    if (axis == to.size() || to[axis] != size)
      return std::nullopt;
    result[axis++] = count;
  }
  return result;
}

std::optional<Quantized> matchWithin(Formula x, int views) {
  Operation *op = x.getDefiningOp();
  if (auto source = llvm::dyn_cast_if_present<DequantizeOp>(op)) {
    Formula codes = x.with(source.getCodes());
    if (source.getBits() == 4)
      codes = codes.apply<ShlOp>(codes.filled(4)).apply<ShrOp>(codes.filled(4));
    return Quantized{codes, x.with(source.getScales()), x.with(source.getZeros()),
                     source.getBits()};
  }
  if (views == 0 || !llvm::isa_and_present<PermuteOp, ReshapeOp, BroadcastOp>(op))
    return std::nullopt;
  std::optional<Quantized> inner = matchWithin(x.with(op->getOperand(0)), views - 1);
  if (!inner)
    return std::nullopt;
  auto &[codes, scales, zeros, bits] = *inner;
  if (auto permute = dyn_cast<PermuteOp>(op)) {
    ArrayRef<int64_t> order = permute.getOrder();
    return Quantized{codes.permute(order), scales.permute(order), zeros.permute(order), bits};
  }
  if (isa<BroadcastOp>(op) && codes.rank() > 0)
    return Quantized{codes.broadcast(x.shape()), scales, zeros, bits};
  std::optional<Shape> blocks = followReshape(scales.shape(), codes.shape(), x.shape());
  if (isa<BroadcastOp>(op) || !blocks)
    return std::nullopt;
  return Quantized{codes.reshape(x.shape()), scales.reshape(*blocks), zeros.reshape(*blocks), bits};
}

} // namespace

std::optional<Quantized> Quantized::match(Formula x) {
  constexpr int kMostViews = 8;
  return matchWithin(x, kMostViews);
}

Formula spread(Formula blocks, const Shape &shape) {
  Shape apart, repeated;
  for (auto [count, size] : llvm::zip_equal(blocks.shape(), shape)) {
    apart.push_back(count);
    repeated.push_back(count == 1 ? size : count);
    if (count != 1 && count != size) {
      apart.emplace_back(1);
      repeated.push_back(floorDiv(size, count));
    }
  }
  return blocks.reshape(apart).broadcast(repeated).reshape(shape);
}

Formula Quantized::centered(DType dtype) const {
  Formula wide = codes.cast(dtype);
  if (std::optional<double> zero = matchSplat(zeros))
    return *zero == 0 ? wide : wide - wide.filled(*zero);
  return wide - spread(zeros, codes.shape()).cast(dtype);
}

Formula Quantized::weigh(Formula differences) const {
  Formula result = differences.cast(accumulatorOf(scales.dtype()));
  if (std::optional<double> scale = matchSplat(scales))
    return (*scale == 1 ? result : result * *scale).cast(scales.dtype());
  return (result * spread(scales, codes.shape()).cast(result.dtype())).cast(scales.dtype());
}

Formula Quantized::writeOut() const {
  if (!isFloat(scales.dtype()))
    return weigh(centered(scales.dtype()));
  if (bytesOf(codes.dtype()) < 4)
    return weigh(centered(DType::I32));
  return weigh(centered(matchSplat(zeros) == 0.0 ? codes.dtype() : DType::I64));
}

} // namespace plait
