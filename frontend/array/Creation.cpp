#include "frontend/array/DataSizes.h"
#include "frontend/array/Ops.h"

#include <algorithm>

namespace plait::array {

Array scalar(Graph &graph, double value, DType dtype) {
  Tensor tensor(DType::F64, {});
  tensor.as<double>()[0] = value;
  return astype(graph.constant(tensor), dtype);
}

Array sizeScalar(Graph &graph, const Expr &value) {
  return graph.emit("size", {}, {{"value", value}});
}

Array sizeVector(Graph &graph, const std::vector<Expr> &values) {
  if (std::ranges::all_of(values, [](const Expr &value) { return value.terms().empty(); })) {
    Tensor tensor(DType::I64, {std::ssize(values)});
    std::ranges::transform(values, tensor.as<int64_t>().begin(), &Expr::constantTerm);
    return graph.constant(tensor);
  }
  Arrays scalars;
  for (const Expr &value : values)
    scalars.push_back(sizeScalar(graph, value));
  return stack(scalars, 0);
}

Array realVector(Graph &graph, const std::vector<double> &values) {
  Tensor tensor(DType::F64, {std::ssize(values)});
  std::ranges::copy(values, tensor.as<double>().begin());
  return graph.constant(tensor);
}

Array full(Graph &graph, const Shape &shape, double value, DType dtype) {
  return broadcastTo(scalar(graph, value, dtype), shape);
}

Array arange(Graph &graph, const Expr &size) {
  requireAtMost(graph, 0, size);
  return graph.emit("iota", {}, {{"size", size}});
}

Array arange(Array start, Array stop, Array step) {
  Array distance = stop - start;
  DType dtype = distance.dtype();
  distance = checked(distance, notEqual(step, 0), "the step of a range cannot be 0");
  std::optional<Expr> stride = isFloat(dtype) ? std::nullopt : knownSize(step);
  std::optional<Expr> known = stride ? knownSize(distance) : std::nullopt;
  Expr count;
  if (known && stride->constant()) {
    count = provablyLess(0, *stride) ? ceilDiv(*known, *stride) : ceilDiv(-*known, -*stride);
  } else {
    Array steps =
        isFloat(dtype) ? ceil(astype(distance, DType::F64) / step) : -floorDivide(-distance, step);
    count = sizeFrom(maximum(astype(reshape(steps, {}), DType::I64), 0));
  }
  Array steps = astype(arange(start.graph(), max(count, 0)), accumulatorOf(dtype));
  return astype(start + steps * step, dtype);
}

Array coordinates(Graph &graph, const Shape &shape, int64_t axis) {
  auto rank = std::ssize(shape);
  return alongAxis(arange(graph, shape[normalizeAxis(axis, rank)]), axis, rank);
}

Array positionsIn(Graph &graph, const Shape &shape) {
  return reshape(arange(graph, product(shape)), shape);
}

Array eye(Graph &graph, const Expr &rows, const Expr &columns, const Expr &k) {
  Shape shape{rows, columns};
  return equal(coordinates(graph, shape, 0) + k, coordinates(graph, shape, 1));
}

std::vector<Expr> toSizes(Array x) { return x.graph().elements(astype(x, DType::I64)); }

Ints toInts(Array x) {
  Ints numbers;
  for (const Expr &element : toSizes(x))
    numbers.push_back(fixedSize(element));
  return numbers;
}

std::vector<double> toReals(Array x) {
  Tensor tensor = x.graph().evaluate(astype(x, DType::F64));
  return {tensor.as<double>().begin(), tensor.as<double>().end()};
}

Expr toSize(Array x) { return toSizes(reshape(x, {}))[0]; }
int64_t toInt(Array x) { return fixedSize(toSize(x)); }

} // namespace plait::array
