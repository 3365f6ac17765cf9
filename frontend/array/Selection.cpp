#include "frontend/array/Selection.h"

#include "frontend/array/Ops.h"

namespace plait::array {
namespace {

/// The positions that put the columns of a matrix in lexicographic order, stably.
Array orderOfColumns(Array matrix) {
  if (matrix.size(0) == 1)
    return argsort(takeOne(matrix, 0, 0));
  auto byRow = [](const Arrays &order, const Arrays &row) {
    return Step{{take(order[0], argsort(take(row[0], order[0], 0)), 0)}, {}};
  };
  return scan(byRow, {arange(matrix.graph(), matrix.size(1))}, {matrix}, std::nullopt, true)
      .carried[0];
}

/// Whether each column differs from the one before it.
Array startsRun(Array matrix) {
  Array position = arange(matrix.graph(), matrix.size(1));
  Array before = take(matrix, maximum(position - 1, 0), 1);
  Array differs = notEqual(matrix, before);
  if (isFloat(matrix.dtype()))
    differs = differs & ~(isNan(matrix) & isNan(before));
  return max(differs, {0}) | equal(position, 0);
}

} // namespace

Array flatNonzero(Array x) {
  Array isSet = astype(reshape(x, {x.count()}), DType::Bool);
  return flatNonzero(isSet, sizeFrom(sum(astype(isSet, DType::I64), {0})));
}

Array nonzero(Array x) {
  Array rest = flatNonzero(x);
  if (x.rank() == 0)
    return full(x.graph(), {0, rest.size(0)}, 0, DType::I64);
  Arrays rows(x.rank(), rest);
  for (int64_t axis = x.rank() - 1; axis > 0; --axis) {
    rows[axis] = fmod(rest, x.size(axis));
    rest = rest / x.size(axis);
  }
  rows[0] = rest;
  return stack(rows, 0);
}

Array compress(Array x, Array condition, int64_t axis) {
  if (condition.rank() != 1)
    throw Error("the condition must be a vector, not {}", condition);
  return take(x, flatNonzero(condition), axis);
}

Unique unique(Array x, int64_t axis, bool sorted) {
  Graph &graph = x.graph();
  Ints axes = axisRange(0, x.rank());
  axis = normalizeAxis(axis, x.rank());
  std::erase(axes, axis);
  axes.push_back(axis);
  Array matrix = flatten(transpose(x, axes), 0, x.rank() - 1);

  Array order = orderOfColumns(matrix), starts = startsRun(take(matrix, order, 1));
  Array firsts = compress(order, starts, 0), groups = cumsum(astype(starts, DType::I64), 0) - 1;
  if (!sorted) {
    Array byOccurrence = argsort(firsts);
    firsts = take(firsts, byOccurrence, 0);
    groups = take(argsort(byOccurrence), groups, 0);
  }
  auto zerosLike = [&](Array like) { return full(graph, like.shape(), 0, DType::I64); };
  return {take(x, firsts, axis), firsts,
          scatter(zerosLike(order), {order}, groups, Reduction::Replace),
          scatter(zerosLike(firsts), {groups}, sizeScalar(graph, 1), Reduction::Add)};
}

} // namespace plait::array
