// Arrays out of numbers, and numbers out of arrays.
#pragma once

#include "frontend/array/Array.h"

namespace plait::array {

/// Converts as `astype` does, so that infinities give the limits of an integer type.
Array scalar(Graph &graph, double value, DType dtype);
/// An i64 scalar.
Array sizeScalar(Graph &graph, const Expr &value);
/// An i64 vector.
Array sizeVector(Graph &graph, const std::vector<Expr> &values);
/// An f64 vector.
Array realVector(Graph &graph, const std::vector<double> &values);

Array full(Graph &graph, const Shape &shape, double value, DType dtype);

/// 0, 1, ... `size` - 1, as i64.
Array arange(Graph &graph, const Expr &size);
/// Unless the scalars are known while tracing, the size is one that `sizeFrom` makes.
Array arange(Array start, Array stop, Array step);

/// Each element's position along `axis`, with size 1 on the other axes of `shape`.
Array coordinates(Graph &graph, const Shape &shape, int64_t axis);

/// Each element's row-major position.
Array positionsIn(Graph &graph, const Shape &shape);

/// Whether each element of a matrix lies on the `k`th diagonal above the main one.
Array eye(Graph &graph, const Expr &rows, const Expr &columns, const Expr &k = 0);

/// The elements of arrays that are known while tracing. These throw as `Graph::elements` does.
std::vector<Expr> toSizes(Array x);
Ints toInts(Array x);
std::vector<double> toReals(Array x);
Expr toSize(Array x);
int64_t toInt(Array x);

} // namespace plait::array
