// An index is taken apart into three steps. For x[0, i, None, 1:3, j], with x of shape [5, 6, 7, 8]
// and i and j of shape [4]:
//
//   the box that integers and ranges cut out, with the new axes    [6, 1, 2, 8]
//   a transposition that brings the axes of the arrays together    [6, 8, 1, 2]
//   a gather                                                       [4, 1, 2]
//
// Assignment goes through the same steps backwards.
#include "frontend/array/numpy/Subscript.h"

#include "frontend/array/Ops.h"
#include "frontend/array/numpy/Reductions.h"
#include "frontend/array/numpy/Ufuncs.h"

#include <algorithm>
#include <fmt/ranges.h>

namespace plait::array::numpy {
namespace {

bool isMask(Array x) { return x.dtype() == DType::Bool; }

/// Integers count as arrays when it comes to placing the axes of the result.
bool picks(const Item &item) {
  return std::holds_alternative<Expr>(item) || std::holds_alternative<Array>(item);
}

int64_t axesTakenBy(const Item &item) {
  if (const auto *array = std::get_if<Array>(&item))
    return isMask(*array) ? array->rank() : 1;
  return std::holds_alternative<Expr>(item) || std::holds_alternative<Range>(item);
}

class Plan {
public:
  Plan(Array x, Items items) : x(x) {
    auto isEllipsis = [](const Item &item) { return std::holds_alternative<Ellipsis>(item); };
    if (std::ranges::count_if(items, isEllipsis) > 1)
      throw IndexError("an index can have only one ellipsis");
    if (std::ranges::none_of(items, isEllipsis))
      items.emplace_back(Ellipsis());
    for (const Item &item : items)
      skipped -= axesTakenBy(item);
    if (skipped < 0)
      throw IndexError("{} has too few axes for {} indices", Argument(x), x.rank() - skipped);

    int64_t runs = 0;
    for (size_t i = 0; i < items.size(); ++i) {
      if (picks(items[i]) && (i == 0 || !picks(items[i - 1])))
        axis = ++runs == 1 ? std::ssize(shape) : 0;
      std::visit([&](const auto &item) { add(item); }, items[i]);
    }
    order = axisRange(0, std::ssize(shape));
    std::erase_if(order, [&](int64_t other) { return std::ranges::count(indexed, other); });
    order.insert(order.begin() + axis, indexed.begin(), indexed.end());
  }

  /// The box, with the axes of the arrays side by side from `axis` on.
  Array read() const { return transpose(reshape(takeBox(x, spans), shape), order); }

  /// `x` with what `read` gives replaced.
  Array write(Array part) const {
    Ints inverse = order;
    for (size_t i = 0; i < order.size(); ++i)
      inverse[order[i]] = static_cast<int64_t>(i);
    Shape counts;
    for (const Span &span : spans)
      counts.push_back(span.count);
    return replaceBox(x, spans, reshape(transpose(part, inverse), counts));
  }

  /// One array of integers for each of the indexed axes.
  Arrays indices() const {
    Arrays all;
    for (Array array : arrays)
      for (Array index : isMask(array) ? nonzero(array) : Arrays{array})
        all.push_back(index);
    return all;
  }

  Shape stridesOfView(const Shape &strides) const {
    Shape result;
    for (int64_t i = 0; i < std::ssize(shape); ++i)
      if (!std::ranges::count(indexed, i))
        result.push_back(sources[i] < 0 ? 0 : strides[sources[i]] * spans[sources[i]].step);
    return result;
  }

  Arrays arrays;
  /// Where the axes of the arrays go.
  int64_t axis = 0;

private:
  int64_t nextAxis() const { return std::ssize(spans); }

  void addAxis(const Span &span) {
    sources.push_back(nextAxis());
    shape.push_back(span.count);
    spans.push_back(span);
  }

  void addIndexedAxis() {
    indexed.push_back(std::ssize(shape));
    addAxis({0, x.size(nextAxis())});
  }

  void add(const Expr &index) {
    try {
      spans.push_back({positionOf(x, index, nextAxis()), 1});
    } catch (const Error &error) {
      throw IndexError("{}", error.what());
    }
  }

  void add(const Range &range) {
    const Expr &size = x.size(nextAxis());
    Expr start = range.start.value_or(range.step > 0 ? 0 : size);
    Expr stop = range.stop.value_or(range.step > 0 ? size : -size - 1);
    addAxis(spanOf(x, {nextAxis(), start, stop, range.step}));
  }

  void add(NewAxis) {
    sources.push_back(-1);
    shape.emplace_back(1);
  }

  void add(Ellipsis) {
    for (int64_t i = 0; i < skipped; ++i)
      addAxis({0, x.size(nextAxis())});
  }

  void add(Array array) {
    if (isMask(array))
      return addMask(array);
    if (!isInteger(array.dtype()))
      throw IndexError("an index must hold integers or bools, not {}", nameOf(array.dtype()));
    arrays.push_back(array);
    addIndexedAxis();
  }

  void addMask(Array mask) {
    if (mask.rank() == 0) {
      indexed.push_back(std::ssize(shape));
      arrays.push_back(reshape(mask, {1}));
      return add(NewAxis());
    }
    Shape sizes(x.shape().begin() + nextAxis(), x.shape().begin() + nextAxis() + mask.rank());
    if (!std::ranges::equal(sizes, mask.shape(), std::not_fn(provablyUnequal)))
      throw IndexError("the mask {} does not match {} from axis {} on", Argument(mask), Argument(x),
                       nextAxis());
    arrays.push_back(withShape(mask, sizes));
    for (int64_t i = 0; i < mask.rank(); ++i)
      addIndexedAxis();
  }

  Array x;
  /// The number of axes that the ellipsis stands for.
  int64_t skipped = x.rank();
  std::vector<Span> spans;
  /// Of the box. `sources` has the axis of `x` for each of its axes, or -1 for a new one.
  Shape shape;
  Ints sources, indexed, order;
};

/// Broadcasts as assignment does, which also drops leading axes of size 1.
Array fit(Array value, const Shape &shape) {
  Array given = value;
  while (value.rank() > std::ssize(shape) && value.size(0) == 1)
    value = squeeze(value, {0});
  if (!broadcastsTo(value.shape(), shape))
    throw Error("cannot assign {} to elements of shape {}", Argument(given), shape);
  return broadcastTo(value, shape);
}

/// `part[:, .., mask] = value`, without working out the positions that the mask picks.
Array assignMasked(Array part, Array mask, int64_t axis, Array value) {
  int64_t after = part.rank() - axis - mask.rank();
  Expr count = value.rank() > after ? value.size(-1 - after) : 1;
  Shape shape = part.shape();
  shape.erase(shape.begin() + axis + 1, shape.end() - after);
  shape[axis] = count;
  value = fit(value, shape);
  if (count == 1) {
    value = unflatten(value, axis, Shape(mask.rank(), 1));
  } else {
    Array picked = astype(reshape(mask, {mask.count()}), DType::I64);
    Array position = checked(cumsum(picked, 0, {.exclusive = true}), equal(sum(picked, {0}), count),
                             fmt::format("the mask must pick {} elements, as assigned", count));
    shape[axis] = 1; // Elements after the last one that is picked read one more.
    Array spare = full(part.graph(), shape, 0, value.dtype());
    value = gather(concatenate({value, spare}, axis), {reshape(position, mask.shape())}, axis);
  }
  return where(expandDims(mask, axisRange(mask.rank(), mask.rank() + after)), value, part);
}

Array combine(const Plan &plan, Array updates, Reduction reduction) {
  Array part = plan.read();
  Arrays indices = plan.indices();
  updates = fit(updates, gather(part, indices, plan.axis).shape());
  return plan.write(scatter(part, indices, updates, reduction, plan.axis));
}

Expr countNonzero(Array x) {
  Array count = sum(astype(astype(x, DType::Bool), DType::I64), axisRange(0, x.rank()));
  if (std::optional<Tensor> known = tryEvaluate(count))
    return known->as<int64_t>()[0];
  throw Error("the size of this result depends on the values of a traced array. Keep the shape "
              "with where(mask, a, b), or give a static `size=` to nonzero, compress or unique");
}

} // namespace

Array subscript(Array x, const Items &items) {
  Plan plan(x, items);
  return plan.arrays.empty() ? plan.read() : gather(plan.read(), plan.indices(), plan.axis);
}

Array assign(Array x, const Items &items, const Argument &value) {
  Plan plan(x, items);
  Array updates = convert(value, x.dtype());
  if (plan.arrays.empty())
    return plan.write(fit(updates, plan.read().shape()));
  if (plan.arrays.size() == 1 && isMask(plan.arrays[0]))
    return plan.write(assignMasked(plan.read(), plan.arrays[0], plan.axis, updates));
  return combine(plan, updates, Reduction::Replace);
}

Array applyAt(std::string_view name, Array x, const Items &items, const Argument &value) {
  if (name == "subtract" && !isMask(x))
    return applyAt("add", x, items, -promote({x, value})[1]);
  Arrays wide = promote({x, value});
  if (!canCast(wide[0].dtype(), x.dtype(), Casting::SameKind))
    throw TypeError("{} cannot be combined into {}", value, Argument(x));
  if (Plan(x, items).arrays.empty())
    return assign(x, items, applyUfunc(name, {subscript(x, items), value}));
  Array result = combine(Plan(wide[0], items), wide[1], reductionOf(name, wide[0].dtype()));
  return astype(result, x.dtype());
}

Shape subscriptStrides(Array x, const Shape &strides, const Items &items) {
  return Plan(x, items).stridesOfView(strides);
}

Arrays nonzero(Array x, const std::optional<Expr> &size, int64_t fill) {
  if (x.rank() == 0)
    throw Error("a scalar has no positions; make it a vector with atleast_1d");
  Array found = flatNonzero(x, size ? *size : countNonzero(x)), rest = found;
  Arrays positions;
  for (int64_t axis = x.rank() - 1; axis >= 0; --axis) {
    Array position = axis == 0 ? rest : fmod(rest, x.size(axis));
    positions.insert(positions.begin(), size ? where(less(found, 0), fill, position) : position);
    rest = rest / x.size(axis);
  }
  return positions;
}

} // namespace plait::array::numpy
