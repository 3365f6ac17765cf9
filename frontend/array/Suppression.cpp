// All classes pick their best remaining box in each step of one loop. Before it, the boxes that
// score enough are packed to the front, so that its work grows with their number alone.
#include "frontend/array/Detection.h"
#include "frontend/array/Ops.h"

#include <limits>

namespace plait::array {
namespace {

Array countTrue(Array flags) { return sum(astype(flags, DType::I64), {-1}); }

struct Box {
  Array area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  Arrays low, high;
};

/// The corners of the boxes with these indices, which are [B, classes, K].
Box boxesAt(Array boxes, Array indices) {
  Array batch = coordinates(boxes.graph(), indices.shape(), 0);
  Box box;
  for (int64_t axis : {0, 1}) {
    Array a = gather(takeOne(boxes, axis, 2), {batch, indices});
    Array b = gather(takeOne(boxes, axis + 2, 2), {batch, indices});
    box.low.push_back(minimum(a, b));
    box.high.push_back(maximum(a, b));
  }
  return box;
}

Array overlaps(const Box &a, const Box &b, Array limit) {
  auto shared = [&](int64_t axis) {
    return maximum(minimum(a.high[axis], b.high[axis]) - maximum(a.low[axis], b.low[axis]), 0);
  };
  Array both = shared(0) * shared(1);
  return greater(both, 0) & greater(both / (a.area() + b.area() - both), limit);
}

/// The positions of the true elements in each row, as many as the fullest row has, and then zeros.
Array packRows(Array flags) {
  Expr most = sizeFrom(maximum(max(countTrue(flags), {0, 1}), 0));
  Array slots = where(flags, cumsum(astype(flags, DType::I64), 2) - 1, most);
  Array spare = full(flags.graph(), {flags.size(0), flags.size(1), most + 1}, 0, DType::I64);
  Array positions = coordinates(flags.graph(), flags.shape(), 2);
  return narrow(putAlongAxis(spare, slots, positions, 2, Reduction::Replace), 2, 0, most);
}

/// For each candidate, the step that picks it, or -1.
Array rankCandidates(Array boxes, Array candidates, Array scores, Array isLive,
                     const SuppressionOptions &options) {
  Graph &graph = boxes.graph();
  Box all = boxesAt(boxes, candidates);
  auto goesOn = [&](const Arrays &state) {
    return less(state[0], options.mostPerClass) & max(state[1], {0, 1, 2});
  };
  auto pickBest = [&](const Arrays &state) {
    Array step = state[0], live = state[1], slot = coordinates(graph, live.shape(), 2);
    Array best = max(where(live, scores, -std::numeric_limits<double>::infinity()), {2}, true);
    Array picked = min(where(live & equal(scores, best), slot, live.size(2) - 1), {2}, true);
    Array isPicked = live & equal(slot, picked);
    Box winner = boxesAt(boxes, takeAlongAxis(candidates, picked, 2));
    return Arrays{step + 1, live & ~isPicked & ~overlaps(all, winner, options.overlap),
                  where(isPicked, step, state[2])};
  };
  return whileLoop(goesOn, pickBest,
                   {sizeScalar(graph, 0), isLive, full(graph, isLive.shape(), -1, DType::I64)})[2];
}

} // namespace

Array nonMaxSuppression(Array boxes, Array scores, const SuppressionOptions &options) {
  Graph &graph = boxes.graph();
  if (boxes.rank() != 3 || scores.rank() != 3)
    throw Error("the boxes {} and the scores {} must have rank 3", boxes, scores);
  boxes = withShape(widen(boxes), {scores.size(0), scores.size(2), 4});
  Array passes = options.score ? greater(scores, *options.score) : ~isNan(scores);
  Array candidates = packRows(passes);
  const Shape &shape = candidates.shape();
  Array isLive = less(coordinates(graph, shape, 2), expandDims(countTrue(passes), {2}));
  Array ranks =
      rankCandidates(boxes, candidates, takeAlongAxis(scores, candidates, 2), isLive, options);

  Array isKept = greaterEqual(ranks, 0), counts = flatten(countTrue(isKept), 0, 2);
  Expr total = sizeFrom(sum(counts, {0}));
  Array starts = reshape(cumsum(counts, 0, {.exclusive = true}), {shape[0], shape[1], 1});
  Array rows = stack(
      broadcastArrays({coordinates(graph, shape, 0), coordinates(graph, shape, 1), candidates}), 3);
  Array table = scatter(full(graph, {total + 1, 3}, 0, DType::I64),
                        {where(isKept, starts + ranks, total)}, rows, Reduction::Replace);
  return narrow(table, 0, 0, total);
}

} // namespace plait::array
