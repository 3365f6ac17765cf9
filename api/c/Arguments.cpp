#include "api/c/Arguments.h"

#include "frontend/array/Creation.h"
#include "runtime/DLPack.h"

using plait::array::Array;

plait_value::plait_value(Array array) : array(array), dtype(plait::toDLPack(array.dtype())) {
  for (const plait::Expr &size : array.shape()) {
    sizes.push_back(size.constant().value_or(-1));
    formulas.push_back(size.constant() ? "" : size.str());
  }
  for (const std::string &formula : formulas)
    symbols.push_back(formula.c_str());
}

Array plait_graph::unwrap(const plait_value *value) const {
  if (&plait::c::require(value, "value").array.graph() != &graph)
    throw plait::Error("a value is of another graph");
  if (value->hasEnded)
    throw plait::Error("a value is used outside the body that made it; return it from there");
  return value->array;
}

namespace plait::c {
namespace {

using namespace array;

const auto &expect(const plait_argument &argument, plait_argument_kind kind) {
  if (argument.kind != kind)
    throw WrongKind();
  return argument.as;
}

/// Ends the values that are made while it lives.
class BodyScope {
public:
  explicit BodyScope(plait_graph &graph) : values(graph.values), first(values.size()) {}
  ~BodyScope() {
    for (size_t i = first; i < values.size(); ++i)
      values[i].hasEnded = true;
  }

private:
  std::deque<plait_value> &values;
  size_t first;
};

} // namespace

Array Parameter<Array>::read(plait_graph &graph, const plait_argument &argument) {
  return graph.unwrap(expect(argument, PLAIT_ARGUMENT_VALUE).value);
}

Arrays Parameter<Arrays>::read(plait_graph &graph, const plait_argument &argument) {
  Arrays arrays;
  for (plait_value *value :
       requireArray(expect(argument, PLAIT_ARGUMENT_VALUES).values, argument.count, "values"))
    arrays.push_back(graph.unwrap(value));
  return arrays;
}

Operand Parameter<Operand>::read(plait_graph &graph, const plait_argument &argument) {
  if (argument.kind == PLAIT_ARGUMENT_INT)
    return argument.as.integer;
  if (argument.kind == PLAIT_ARGUMENT_REAL)
    return argument.as.real;
  return Parameter<Array>::read(graph, argument);
}

Ints Parameter<Ints>::read(plait_graph &, const plait_argument &argument) {
  std::span list =
      requireArray(expect(argument, PLAIT_ARGUMENT_INTS).integers, argument.count, "integers");
  return {list.begin(), list.end()};
}

Body Parameter<Body>::read(plait_graph &graph, const plait_argument &argument) {
  require(expect(argument, PLAIT_ARGUMENT_BODY).body, "body");
  return [&graph, argument](const Arrays &arrays) {
    BodyScope scope(graph);
    std::vector<plait_value *> given, results(argument.count);
    for (Array x : arrays)
      given.push_back(graph.wrap(x));
    if (plait_status *status = argument.as.body(argument.data, &graph, given.data(), given.size(),
                                                results.data(), results.size()))
      throw CallersFailure{Failure::adopt(status)};
    return Parameter<Arrays>::read(
        graph, {PLAIT_ARGUMENT_VALUES, {.values = results.data()}, results.size(), nullptr});
  };
}

bool Parameter<bool>::read(plait_graph &, const plait_argument &argument) {
  return argument.kind != PLAIT_ARGUMENT_NONE && expect(argument, PLAIT_ARGUMENT_INT).integer != 0;
}

int64_t Parameter<int64_t>::read(plait_graph &, const plait_argument &argument) {
  return expect(argument, PLAIT_ARGUMENT_INT).integer;
}

double Parameter<double>::read(plait_graph &, const plait_argument &argument) {
  if (argument.kind == PLAIT_ARGUMENT_INT)
    return static_cast<double>(argument.as.integer);
  return expect(argument, PLAIT_ARGUMENT_REAL).real;
}

Expr Parameter<Expr>::read(plait_graph &graph, const plait_argument &argument) {
  if (argument.kind == PLAIT_ARGUMENT_INT)
    return argument.as.integer;
  return toSize(Parameter<Array>::read(graph, argument));
}

Shape Parameter<Shape>::read(plait_graph &graph, const plait_argument &argument) {
  if (argument.kind == PLAIT_ARGUMENT_VALUE)
    return toSizes(graph.unwrap(argument.as.value));
  Shape shape;
  if (argument.kind == PLAIT_ARGUMENT_VALUES)
    for (Array size : Parameter<Arrays>::read(graph, argument))
      shape.push_back(toSize(size));
  else
    for (int64_t size : Parameter<Ints>::read(graph, argument))
      shape.emplace_back(size);
  return shape;
}

DType Parameter<DType>::read(plait_graph &, const plait_argument &argument) {
  return fromDLPack(expect(argument, PLAIT_ARGUMENT_DTYPE).dtype);
}

std::string_view Parameter<std::string_view>::read(plait_graph &, const plait_argument &argument) {
  return &require(expect(argument, PLAIT_ARGUMENT_STRING).string, "string");
}

} // namespace plait::c
