#include "frontend/array/Sequential.h"

#include "frontend/array/Ops.h"
#include "frontend/array/Selection.h"

#include <limits>

namespace plait::array {

Array determinant(Array x) {
  if (x.rank() < 2)
    throw Error("{} has no determinant, which takes two axes", x);
  Graph &graph = x.graph();
  Expr n = unify(graph, x.size(-1), x.size(-2));
  Shape batch(x.shape().begin(), x.shape().end() - 2), shape{product(batch), n, n};
  auto eliminate = [&](const Arrays &state, const Arrays &items) {
    Array k = items[0], row = expandDims(arange(graph, n), {0});
    Array best = argmax(where(less(row, k), -1, abs(take(state[0], k, 2))), 1, true);
    Array order = where(equal(row, k), best, where(equal(row, best), k, row));
    Array a = gather(state[0], {coordinates(graph, order.shape(), 0), order});
    Array column = take(a, k, 2), pivot = expandDims(take(column, k, 1), {1});
    Array factors = where(greater(row, k) & notEqual(pivot, 0), column / pivot, 0);
    return Step{{a - expandDims(factors, {2}) * expandDims(take(a, k, 1), {1}),
                 state[1] * where(equal(best, k), pivot, -pivot)},
                {}};
  };
  Array matrices = reshape(widen(x), shape), ones = full(graph, {shape[0], 1}, 1, matrices.dtype());
  Array products = scan(eliminate, {matrices, ones}, {arange(graph, n)}).carried[1];
  return astype(reshape(products, batch), x.dtype());
}

Array logCumSumExp(Array x, int64_t axis) {
  Array items = swapAxes(widen(x), 0, axis);
  Array none = full(x.graph(), {items.shape().begin() + 1, items.shape().end()},
                    -std::numeric_limits<double>::infinity(), items.dtype());
  auto step = [](const Arrays &total, const Arrays &item) {
    Array next = logAddExp(total[0], item[0]);
    return Step{{next}, {next}};
  };
  return astype(swapAxes(scan(step, {none}, {items}).outputs[0], 0, axis), x.dtype());
}

Array groupedMatmul(Array x, Array weights, Array groups) {
  if (x.rank() != 2 || weights.rank() != 3 || groups.rank() != 2)
    throw Error("cannot multiply {} by the matrices {} of {}", x, groups, weights);
  Graph &graph = x.graph();
  groups = withSize(astype(groups, DType::I64), 0, x.size(0));
  groups = checked(groups, greaterEqual(groups, 0) & less(groups, weights.size(0)),
                   "there is no such group");
  auto step = [&](const Arrays &results, const Arrays &items) {
    Array chosen = flatNonzero(equal(groups, items[1]));
    Array products = matmul(take(x, chosen / groups.size(1), 0), items[0]);
    return Step{{scatter(results[0], {chosen}, products, Reduction::Replace)}, {}};
  };
  Array zeros = full(graph, {groups.count(), weights.size(2)}, 0, x.dtype());
  Array y = scan(step, {zeros}, {weights, arange(graph, weights.size(0))}).carried[0];
  return unflatten(y, 0, groups.shape());
}

} // namespace plait::array
