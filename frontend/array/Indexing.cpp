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
  const Expr &size = x.size(axis);
  std::string message = fmt::format("index {} is out of range for axis {} of {}", index, axis, x);
  Expr position = simplifyForNonEmpty(x.graph(), wrapIndex(index, size));
  x.graph().require(position, message);
  x.graph().require(size - 1 - position, message);
  return narrow(x, axis, position, 1);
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

Array oneHot(Array indices, const Expr &depth, int64_t axis) {
  indices = expandDims(toIndex(indices), {axis});
  Array classes = alongAxis(arange(indices.graph(), depth), axis, indices.rank());
  return equal(where(less(indices, 0), indices + depth, indices), classes);
}

} // namespace plait::array
