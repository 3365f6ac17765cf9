#include "frontend/array/Ops.h"

namespace plait::array {
namespace {

/// Whether `a` comes before `b` in ascending order.
Array precedes(Array a, Array b) {
  return isFloat(a.dtype()) ? less(a, b) | (isNan(b) & ~isNan(a)) : less(a, b);
}

} // namespace

Array argsort(Array x, int64_t axis, bool descending) {
  return x.graph().emit("argsort", {x},
                        {{"axis", normalizeAxis(axis, x.rank())}, {"descending", descending}});
}

Array sort(Array x, int64_t axis, bool descending) {
  return takeAlongAxis(x, argsort(x, axis, descending), axis);
}

Array searchsorted(Array sorted, Array values, bool right) {
  if (sorted.rank() != 1)
    throw Error("only a vector can be searched, not {}", sorted);
  DType dtype = promoteTypes(sorted.dtype(), values.dtype());
  values = astype(values, dtype);

  // Each answer is one of `count` positions from `first` on, and a step rules out `half` of them.
  auto narrowed = [&](Array first, const Operand &half) {
    Array probe = astype(gather(sorted, {first + half - 1}), dtype);
    return where(right ? ~precedes(values, probe) : precedes(probe, values), first + half, first);
  };
  Array first = full(sorted.graph(), values.shape(), 0, DType::I64);
  if (std::optional<int64_t> size = sorted.size(0).constant()) {
    for (int64_t count = *size + 1; count > 1; count -= count / 2)
      first = narrowed(first, count / 2);
    return first;
  }
  return whileLoop([](const Arrays &state) { return greater(state[1], 1); },
                   [&](const Arrays &state) {
                     Array half = state[1] / 2;
                     return Arrays{narrowed(state[0], half), state[1] - half};
                   },
                   {first, sizeScalar(sorted.graph(), sorted.size(0) + 1)})
      .front();
}

} // namespace plait::array
