// If.
#include "frontend/array/DataSizes.h"
#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"

#include <algorithm>

namespace plait::importer {
namespace {

using Kind = Datum::Kind;

/// Ends the attempt to trace branches as they are.
struct FormsDiffer : std::exception {};

/// An array of no elements, with the element type of `like` and `extraAxes` more axes.
Array noneLike(Array like, int64_t extraAxes = 0) {
  return full(like.graph(), Shape(like.rank() + extraAxes, 0), 0, like.dtype());
}

/// `mine` in a form that it can share with what the other branch gives.
Datum alignWith(Graph &graph, Datum mine, const Datum &other) {
  if (haveSameForm(mine, other))
    return mine;
  if (!mine) {
    mine = other;
    std::ranges::transform(other.arrays, mine.arrays.begin(), [](Array x) { return noneLike(x); });
    mine.isPresent = scalar(graph, 0, DType::Bool);
  } else if (!mine.isPresent && (!other || other.isPresent)) {
    mine.isPresent = scalar(graph, 1, DType::Bool);
  }
  if (!other)
    return mine;
  if (mine.isSequence() != other.isSequence() || mine.format != other.format)
    throw Error("the branches return {} and {}", mine, other);
  if (mine.kind != other.kind || mine.arrays.size() != other.arrays.size()) {
    mine.arrays = {mine.length() == 0 && mine.kind == Kind::List
                       ? noneLike(other.arrays[0], other.kind == Kind::List ? 1 : 0)
                       : mine.stacked()};
    mine.kind = Kind::Stack;
  }
  return mine;
}

Data traceBoth(Array condition, const Subgraph &onTrue, const Subgraph &onFalse) {
  Data first, second, forms;
  auto plainFirst = [&](const Arrays &) { return arraysOf(first = onTrue({}, std::nullopt)); };
  auto plainSecond = [&](const Arrays &) {
    second = onFalse({}, std::nullopt);
    if (first.size() != second.size())
      throw Error("the branches have {} and {} outputs", first.size(), second.size());
    if (!std::ranges::equal(first, second, haveSameForm))
      throw FormsDiffer();
    return arraysOf(second);
  };
  auto aligned = [&](const Subgraph &branch, const Data &others) {
    return [&](const Arrays &) {
      forms = branch({}, std::nullopt);
      for (size_t i = 0; i < forms.size(); ++i)
        forms[i] = alignWith(condition.graph(), forms[i], others[i]);
      return arraysOf(forms);
    };
  };
  try {
    Arrays results = condOfAnySizes(condition, plainFirst, plainSecond);
    return withArrays(first, results);
  } catch (const FormsDiffer &) {
    Arrays results = condOfAnySizes(condition, aligned(onTrue, second), aligned(onFalse, first));
    return withArrays(forms, results);
  }
}

Data importIf(Node &node) {
  Array condition = node.input(0);
  Subgraph onTrue = node.subgraph("then_branch"), onFalse = node.subgraph("else_branch");
  if (std::optional<Expr> known = knownSize(condition); !known || !known->constant()) {
    try {
      return traceBoth(condition, onTrue, onFalse);
    } catch (const NeedsConstant &) {
      throw;
    } catch (const Error &) { // NOLINT(bugprone-empty-catch)
      // Asking for the condition says how to decide it, which leaves only one branch.
    }
  }
  return (toInt(condition) != 0 ? onTrue : onFalse)({}, std::nullopt);
}

constexpr Converter kConverters[] = {{"If", importIf}};

} // namespace

Converters branchConverters() { return kConverters; }

} // namespace plait::importer
