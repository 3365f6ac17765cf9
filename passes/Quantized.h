#pragma once

#include "passes/Formula.h"

namespace plait {

/// A tensor as the operands of `plait.dequantize` give it.
struct Quantized {
  /// Sees through the views that the operands can follow, and applies those to them.
  static std::optional<Quantized> match(Formula x);

  bool isPerTensor() const { return typeOf(scales).getCount() == 1; }
  /// Whether every axis but this one has one scale and one zero.
  bool variesOnlyAlong(int64_t axis) const {
    return typeOf(scales).getCount() == scales.shape()[axis];
  }

  /// `codes - zeros`, in an integer type.
  Formula centered(DType dtype) const;
  /// Such differences times their scales.
  Formula weigh(Formula differences) const;
  /// The tensor, in primitives.
  Formula writeOut() const;

  Formula codes, scales, zeros;
  int64_t bits;
};

/// Repeats each element of `blocks`, whose axes divide those of `shape`, to fill that shape.
Formula spread(Formula blocks, const Shape &shape);

} // namespace plait
