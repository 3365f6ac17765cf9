// What the interpreter's files share.
#pragma once

#include "ir/Dialect.h"
#include "ir/reference/Elements.h"
#include "ir/reference/Interpreter.h"

#include <cmath>

namespace plait::reference {

using Sizes = std::vector<int64_t>;

/// The values that the size symbols have in one run.
struct Bindings {
  int64_t operator()(const Expr &size) const { return evaluate(size, symbols); }
  Sizes operator()(const Shape &shape) const { return evaluate(shape, symbols); }

  SymbolValues symbols;
};

/// What an op is run on.
struct Arguments {
  ArrayRef<Tensor> operands;
  const Bindings &bound;
};

Tensor evaluatePointwise(Operation *op, ArrayRef<Tensor> operands);
Tensor evaluateDequantize(const Tensor &codes, const Tensor &scales, const Tensor &zeros,
                          int64_t bits);
/// Movement, gather and scatter.
std::vector<Tensor> evaluateMovement(Operation *op, const Arguments &arguments);
/// Reductions, contractions and the composites that are made of them.
Tensor evaluateReduction(Operation *op, const Arguments &arguments);
Tensor evaluateWinograd(WinogradOp op, const Arguments &arguments);

/// Runs a function of the module.
using Caller = llvm::function_ref<std::vector<Tensor>(mlir::FlatSymbolRefAttr, ArrayRef<Tensor>)>;
std::vector<Tensor> evaluateControl(Operation *op, const Arguments &arguments, Caller call);

/// Some elements of a row-major tensor: the one at `index` lies at `start + index . strides`.
struct Lattice {
  /// All the elements of a tensor.
  explicit Lattice(const Sizes &sizes);

  /// Axis i of the result is axis `axes[i]`. Along the others, only the first element is left.
  Lattice along(ArrayRef<int64_t> axes) const;
  /// Where the elements lie, in the row-major order of their indices.
  std::vector<int64_t> positions() const;

  Sizes sizes, strides;
  int64_t start = 0;
};

/// `input` with `fill`, a scalar, around and between its elements.
Tensor pad(const Tensor &input, const Tensor &fill, const Sizes &low, const Sizes &high,
           ArrayRef<int64_t> interior);

inline double multiply(double a, double b) { return a * b; }
/// Only the low 64 bits are right, and no element type has more.
inline Integer multiply(Integer a, Integer b) {
  uint64_t low = static_cast<uint64_t>(a) * static_cast<uint64_t>(b);
  return low;
}

template <typename Number> Number combine(Combiner combiner, Number a, Number b) {
  bool isNaN = std::isnan(static_cast<double>(a));
  switch (combiner) {
  case Combiner::Add:
    return a + b;
  case Combiner::Mul:
    return multiply(a, b);
  case Combiner::Min:
    return isNaN || a < b ? a : b;
  case Combiner::Max:
    return isNaN || a > b ? a : b;
  case Combiner::Replace:
    return b;
  }
  llvm_unreachable("unknown combiner");
}

} // namespace plait::reference
