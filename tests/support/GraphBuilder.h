#pragma once

#include "tests/support/RandomGraph.h"

#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace plait::test {

/// Builds a random graph and runs it as it goes, so that it knows each value's elements.
class GraphBuilder {
public:
  /// Thrown in place of adding an op that is too large or whose results could not be compared.
  struct Refused {};

  GraphBuilder(uint64_t seed, const GraphOptions &options);

  template <typename Op, typename... Args> Value add(Args &&...args) {
    return adopt(Op::create(builder, std::forward<Args>(args)...));
  }
  /// Runs an op that was just created, and returns its first result.
  Value adopt(Operation *op);

  DType randomDType();
  DType randomFloatDType();
  /// A constant or a symbol, whose value is at most `limit` if that is positive.
  Expr randomSize(int64_t limit);
  Shape randomShape(int64_t rank);
  int64_t valueOf(const Expr &size) const { return evaluate(size, graph.symbols); }

  /// Some value, most likely a recent one.
  Value pick(int64_t leastRank = 0);
  /// The same, cast to floats if it does not have them.
  Value pickFloats(int64_t leastRank = 0);
  /// An old value, a view or a cast of one, or a new one.
  Value valueOfType(const Shape &shape, DType dtype);
  /// Valid indices, negative ones too, for an axis of `size`.
  Value indices(const Shape &shape, int64_t size);
  Value splat(const Shape &shape, DType dtype, double number);

  /// Returns each value that nothing uses, and a few others.
  RandomGraph finish() &&;

  Random random;
  RandomGraph graph;
  mlir::ImplicitLocOpBuilder builder;

private:
  std::vector<int64_t> sizesOf(const Shape &shape) const;
  Tensor randomElements(const Shape &shape, DType dtype);
  Value reuse(const Shape &shape, DType dtype);
  /// An input, parameter or literal.
  Value source(const Shape &shape, const Tensor &data);
  Value input(const Shape &shape, const Tensor &data);
  Value record(Value value, Sample sample);

  GraphOptions options;
  mlir::func::FuncOp function;
  std::vector<Value> values;
  llvm::DenseMap<Value, Sample> samples;
};

} // namespace plait::test
