#include "frontend/array/Notes.h"
#include "frontend/array/Ops.h"

namespace plait::array {
namespace {

Array toIndex(Array index) {
  if (!isInteger(index.dtype()))
    throw Error("indices must be integers, not {}", index.dtype());
  return astype(index, DType::I64);
}

Arrays conformIndices(Arrays indices) {
  for (Array &index : indices)
    index = toIndex(index);
  return broadcastArrays(indices);
}

/// One index for each axis of `x`: `indices` on `axis`, and the element's own position elsewhere.
Arrays indicesAlongAxis(Array x, Array indices, int64_t axis) {
  if (indices.rank() != x.rank())
    throw Error("the indices {} must have the rank of {}", indices, x);
  Arrays all;
  for (int64_t other = 0; other < x.rank(); ++other)
    all.push_back(coordinates(x.graph(), indices.shape(), other));
  all[normalizeAxis(axis, x.rank())] = indices;
  return all;
}

/// How far above the main diagonal each element of the last two axes lies.
Array diagonalOffsets(Array x) {
  Shape matrix{x.size(-2), x.size(-1)};
  return coordinates(x.graph(), matrix, 1) - coordinates(x.graph(), matrix, 0);
}

Array keepWhere(Array keep, Array x) { return where(keep, x, scalar(x.graph(), 0, x.dtype())); }

/// `x` with only the element at `index` left on an axis.
Array narrowToIndex(Array x, const Expr &index, int64_t axis) {
  return narrow(x, axis, positionOf(x, index, axis), 1);
}

} // namespace

Array gather(Array x, const Arrays &indices, int64_t axis) {
  Arrays operands = conformIndices(indices);
  operands.insert(operands.begin(), x);
  return x.graph().emit("gather", operands, {{"axis", normalizeAxis(axis, x.rank())}});
}

Array scatter(Array x, const Arrays &indices, Array updates, Reduction reduction, int64_t axis) {
  Arrays operands = conformIndices(indices);
  updates = broadcastTo(astype(updates, x.dtype()), gather(x, operands, axis).shape());
  operands.insert(operands.begin(), {x, updates});
  return x.graph().emit("scatter", operands,
                        {{"combiner", reduction}, {"axis", normalizeAxis(axis, x.rank())}});
}

Array take(Array x, Array indices, int64_t axis) {
  indices = toIndex(indices);
  if (indices.count() == 1)
    if (auto known = x.graph().knownElements(indices))
      return unflatten(narrowToIndex(x, known->front(), axis), axis, indices.shape());
  return gather(x, {indices}, axis);
}

Array takeOne(Array x, const Expr &index, int64_t axis) {
  return squeeze(narrowToIndex(x, index, axis), {axis});
}

Array takeAlongAxis(Array x, Array indices, int64_t axis) {
  return gather(x, indicesAlongAxis(x, indices, axis));
}

Array putAlongAxis(Array x, Array indices, Array updates, int64_t axis, Reduction reduction) {
  return scatter(x, indicesAlongAxis(x, indices, axis), updates, reduction);
}

Array tril(Array x, const Operand &k) { return keepWhere(lessEqual(diagonalOffsets(x), k), x); }
Array triu(Array x, const Operand &k) { return keepWhere(greaterEqual(diagonalOffsets(x), k), x); }

Array diagonal(Array x, const Expr &offset, int64_t axis1, int64_t axis2) {
  if (x.rank() < 2)
    throw Error("{} has no diagonal, which takes two axes", x);
  Ints pair = normalizeAxes({axis1, axis2}, x.rank()), order = axisRange(0, x.rank());
  for (int64_t axis : pair) {
    std::erase(order, axis);
    order.push_back(axis);
  }
  Expr row = max(-offset, 0), column = max(offset, 0);
  Array steps = arange(x.graph(), max(min(x.size(axis1) - row, x.size(axis2) - column), 0));
  return gather(transpose(x, order), {steps + row, steps + column}, -2);
}

Array diag(Array x, const Expr &offset, int64_t axis1, int64_t axis2) {
  if (x.rank() != 1)
    return diagonal(x, offset, axis1, axis2);
  Array row = pad(x, {{max(offset, 0)}, {max(-offset, 0)}}, scalar(x.graph(), 0, x.dtype()));
  Array matrix = keepWhere(eye(x.graph(), row.size(0), row.size(0), offset), row);
  return transpose(matrix, {axis1, axis2});
}

Array flatNonzero(Array x, const Expr &size) {
  Graph &graph = x.graph();
  requireAtMost(graph, 0, size);
  Array isSet = astype(reshape(x, {x.count()}), DType::Bool);
  Array earlier = cumsum(astype(isSet, DType::I64), 0) - 1;
  // The zeros, and whatever does not fit, go to one spare element.
  Array slots = where(isSet, minimum(earlier, size), size);
  Array found = scatter(full(graph, {size + 1}, -1, DType::I64), {slots}, arange(graph, x.count()),
                        Reduction::Replace);
  return narrow(found, 0, 0, size);
}

Expr positionOf(Array x, const Expr &index, int64_t axis) {
  const Expr &size = x.size(axis);
  std::string message = fmt::format("index {} is out of range for axis {} of {}", index, axis, x);
  Expr position = simplifyForNonEmpty(x.graph(), wrapIndex(index, size));
  x.graph().require(position, message);
  x.graph().require(size - 1 - position, message);
  return position;
}

// A bad index is the one way in which a run can fail.
Array checked(Array x, Array holds, const std::string &message) {
  Array all = min(holds, axisRange(0, holds.rank()));
  if (auto known = x.graph().knownElements(all)) {
    x.graph().require(known->front() - 1, message);
    return x;
  }
  return withNote(gather(expandDims(x, {0}), {astype(~all, DType::I64)}), message);
}

Array oneHot(Array indices, const Expr &depth, int64_t axis) {
  indices = expandDims(toIndex(indices), {axis});
  Array classes = alongAxis(arange(indices.graph(), depth), axis, indices.rank());
  return equal(where(less(indices, 0), indices + depth, indices), classes);
}

} // namespace plait::array
