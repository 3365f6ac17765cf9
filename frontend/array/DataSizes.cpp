#include "frontend/array/DataSizes.h"

#include "frontend/array/Ops.h"
#include "frontend/array/Tracing.h"

#include <algorithm>
#include <map>

namespace plait::array {
namespace {

/// Ends the attempt to trace branches as they are.
struct SizesDiffer : std::exception {};

Shape allSizes(const Arrays &arrays) {
  Shape sizes;
  for (Array x : arrays)
    sizes.insert(sizes.end(), x.shape().begin(), x.shape().end());
  return sizes;
}

void checkAlike(const Arrays &a, const Arrays &b) {
  if (a.size() != b.size())
    throw Error("the branches return {} and {} arrays", a.size(), b.size());
  for (size_t i = 0; i < a.size(); ++i)
    if (a[i].dtype() != b[i].dtype() || a[i].rank() != b[i].rank())
      throw DependsOnSize("the branches return {} and {}", a[i], b[i]);
}

/// The sizes that the branch which is taken gives, out of `first` and `second`.
Shape chooseSizes(Array condition, const Shape &first, const Shape &second, const Body &onTrue,
                  const Body &onFalse) {
  Graph &graph = condition.graph();
  SizeScope outside(graph);
  auto measuring = [&](const Body &branch) {
    return [&](const Arrays &) { return Arrays{sizeVector(graph, allSizes(branch({})))}; };
  };
  std::optional<Array> measured;
  auto choose = [&](size_t i) {
    if (outside.sees({first[i], second[i]}))
      return where(reshape(condition, {}), sizeScalar(graph, first[i]), second[i]);
    if (!measured)
      measured = cond(condition, measuring(onTrue), measuring(onFalse))[0];
    return takeOne(*measured, static_cast<int64_t>(i), 0);
  };
  Shape sizes;
  std::map<std::string, Expr> chosen;
  for (size_t i = 0; i < first.size(); ++i) {
    auto [entry, isNew] = chosen.try_emplace(first[i].str() + '\n' + second[i].str(), first[i]);
    if (isNew && first[i] != second[i])
      entry->second = sizeFrom(choose(i));
    sizes.push_back(entry->second);
  }
  return sizes;
}

Arrays withSizes(Arrays arrays, const Shape &sizes) {
  auto next = sizes.begin();
  for (Array &x : arrays) {
    x = withShape(x, {next, next + x.rank()});
    next += x.rank();
  }
  return arrays;
}

} // namespace

std::optional<Shape> knownSizes(Array x) {
  try {
    return toSizes(x);
  } catch (const Error &) {
    return std::nullopt;
  }
}

std::optional<Expr> knownSize(Array x) {
  std::optional<Shape> sizes = knownSizes(reshape(x, {}));
  return sizes ? std::optional(sizes->front()) : std::nullopt;
}

Arrays scalarsOf(Array x) {
  Arrays scalars;
  std::optional<Shape> known = knownSizes(x);
  for (int64_t i = 0; i < fixedSize(x.count()); ++i)
    scalars.push_back(known ? sizeScalar(x.graph(), (*known)[i])
                            : astype(traceElement(x, i), DType::I64));
  return scalars;
}

Shape sizesFrom(Array x) {
  if (std::optional<Shape> known = knownSizes(x))
    return *known;
  Shape sizes;
  std::ranges::transform(scalarsOf(x), std::back_inserter(sizes), sizeFrom);
  return sizes;
}

Arrays condOfAnySizes(Array condition, const Body &onTrue, const Body &onFalse) {
  SizeScope outside(condition.graph());
  Arrays first, second;
  auto tryFirst = [&](const Arrays &) {
    first = onTrue({});
    return outside.sees(allSizes(first)) ? first : Arrays{};
  };
  auto trySecond = [&](const Arrays &) {
    checkAlike(first, second = onFalse({}));
    if (allSizes(first) != allSizes(second))
      throw SizesDiffer();
    return second;
  };
  try {
    return cond(condition, tryFirst, trySecond);
  } catch (const SizesDiffer &) {
    Shape sizes = chooseSizes(condition, allSizes(first), allSizes(second), onTrue, onFalse);
    auto fitted = [&](const Body &branch) {
      return [&](const Arrays &) { return withSizes(branch({}), sizes); };
    };
    return cond(condition, fitted(onTrue), fitted(onFalse));
  }
}

} // namespace plait::array
