#include "frontend/array/Sizes.h"

#include "frontend/array/GraphState.h"
#include "frontend/array/Tracing.h"

#include <fmt/ranges.h>

namespace plait::array {
namespace {

/// `lower <= upper`, if that is all it takes for the min or max `extremum` to equal `size`.
std::optional<std::pair<Expr, Expr>> boundThatPicks(const Expr &extremum, const Expr &size) {
  const Atom *atom = extremum.asAtom();
  if (!atom || (atom->lhs != size && atom->rhs != size))
    return std::nullopt;
  const Expr &other = atom->lhs == size ? atom->rhs : atom->lhs;
  if (atom->kind == Atom::Kind::Min)
    return std::pair(size, other);
  if (atom->kind == Atom::Kind::Max)
    return std::pair(other, size);
  return std::nullopt;
}

void requireSameSize(Graph &graph, const Expr &a, const Expr &b) {
  if (a == b)
    return;
  for (auto bound : {boundThatPicks(a, b), boundThatPicks(b, a)})
    if (bound)
      return requireAtMost(graph, bound->first, bound->second);
  requireEqual(graph, a, b, fmt::format("the sizes {} and {} must be equal", a, b));
}

Expr shiftSymbols(const Expr &size, int64_t amount) {
  return size.substitute([&](const Atom &atom) {
    Expr symbol = Expr::symbol(atom.name);
    return dependsOnData(symbol) ? symbol : symbol + amount; // Data often leaves nothing.
  });
}

} // namespace

int64_t complexityOf(const Expr &size) {
  int64_t atoms = 0;
  size.forEachAtom([&](const AtomRef &) { ++atoms; });
  return atoms;
}

int64_t fixedSize(const Expr &size) {
  if (!size.constant())
    throw DependsOnSize("the size {} must be known at compile time", size);
  return size.constantTerm();
}

Expr sizeFrom(Array count) {
  Graph &graph = count.graph();
  if (count.count() != 1 || !isInteger(count.dtype()))
    throw Error("a size must be one integer, not {}", count);
  Graph::State &state = graph.internals();
  count = traceElement(count, 0);
  Value given = state.unwrap(count);
  state.folder.resolve(given);
  if (auto known = graph.knownElements(count)) {
    graph.require(known->front(), fmt::format("the size {} is negative", known->front()));
    return known->front();
  }
  if (count.dtype() != DType::I64)
    count = graph.emit("cast", {count}, {{"dtype", DType::I64}});
  std::string symbol = fmt::format("data${}", state.boundCount++);
  BindOp::create(state.builder, state.location, symbol, state.unwrap(count));
  return state.scopes.back().sizes[originOf(given)] = Expr::symbol(symbol);
}

void requireAtMost(Graph &graph, const Expr &a, const Expr &b) {
  if (provablyAtMost(a, b))
    return;
  graph.require(b - a, a.constant() && !b.constant() ? fmt::format("{} must be at least {}", b, a)
                                                     : fmt::format("{} must be at most {}", a, b));
}

void requireEqual(Graph &graph, const Expr &a, const Expr &b, const std::string &message) {
  graph.require(a - b, message);
  graph.require(b - a, message);
}

Expr unify(Graph &graph, const Expr &a, const Expr &b) {
  requireSameSize(graph, a, b);
  auto order = complexityOf(a) <=> complexityOf(b);
  return (order != 0 ? order : Expr::compare(a, b)) <= 0 ? a : b;
}

Expr simplifyForNonEmpty(Graph &graph, const Expr &size) {
  Expr simpler = shiftSymbols(shiftSymbols(size, 1), -1);
  if (complexityOf(simpler) >= complexityOf(size))
    return size;
  requireEqual(graph, size, simpler, "an axis that is sliced must not be empty");
  return simpler;
}

Expr wrapIndex(const Expr &index, const Expr &size) {
  if (index.constant())
    return index.constantTerm() < 0 ? index + size : index;
  return index + size * min(max(-index, 0), 1);
}

Shape broadcastShapes(Graph &graph, const Shape &a, const Shape &b) {
  if (a.size() < b.size())
    return broadcastShapes(graph, b, a);
  Shape shape = a;
  auto size = shape.end() - std::ssize(b);
  for (const Expr &other : b) {
    if (*size == 1) {
      *size = other;
    } else if (other != 1 && other != *size) {
      if (provablyUnequal(*size, other))
        throw Error("the shapes {} and {} do not broadcast", a, b);
      *size = unify(graph, *size, other);
    }
    ++size;
  }
  return shape;
}

bool broadcastsTo(const Shape &shape, const Shape &target) {
  return shape.size() <= target.size() &&
         std::equal(shape.rbegin(), shape.rend(), target.rbegin(),
                    [](auto &from, auto &to) { return from == 1 || !provablyUnequal(from, to); });
}

Array withShape(Array x, const Shape &shape) {
  if (x.shape() == shape)
    return x;
  if (!std::ranges::equal(x.shape(), shape, std::not_fn(provablyUnequal)))
    throw Error("expected the shape {}, but got {}", shape, x);
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    requireSameSize(x.graph(), x.size(axis), shape[axis]);
  // Unlike a reshape, a slice keeps the axes apart, so indices pass through it unchanged.
  return x.graph().emit(
      "slice", {x},
      {{"starts", Shape(x.rank(), 0)}, {"shape", shape}, {"steps", Ints(x.rank(), 1)}});
}

Array withSize(Array x, int64_t axis, const Expr &size) {
  Shape shape = x.shape();
  shape[normalizeAxis(axis, x.rank())] = size;
  return withShape(x, shape);
}

} // namespace plait::array
