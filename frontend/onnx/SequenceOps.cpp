// Sequences and optionals, which exist only while a model is traced.
#include "frontend/array/DataSizes.h"
#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"

#include <algorithm>
#include <utility>

namespace plait::importer {
namespace {

using Kind = Datum::Kind;

/// Counts a negative position from the end of `length` items, and allows `extra` beyond them.
int64_t positionIn(Array position, int64_t length, int64_t extra) {
  int64_t given = toInt(position);
  if (given < -length || given >= length + extra)
    throw Error("position {} is out of range for a sequence of {}", given, length);
  return given < 0 ? given + length : given;
}

bool areAlike(const Arrays &items) {
  return std::ranges::all_of(items, [&](Array x) { return x.shape() == items[0].shape(); });
}

Datum importSequenceEmpty(Node &node) {
  node.ignore({"dtype"});
  return {Kind::List, {}};
}

Datum importSequenceInsert(Node &node) {
  Datum sequence = node.datum(0);
  std::optional<Array> position = node.optionalScalar(2);
  if (sequence.kind == Kind::Stack && !position && !sequence.length().constant())
    return {Kind::Stack, {concatenate({sequence.stacked(), expandDims(node.input(1), {0})}, 0)}};
  if (sequence.kind != Kind::Tail || position)
    sequence = {Kind::List, sequence.items()};
  Arrays &items = sequence.arrays;
  int64_t length = std::ssize(items);
  items.insert(items.begin() + (position ? positionIn(*position, length, 1) : length),
               node.input(1));
  return sequence;
}

Datum importSequenceErase(Node &node) {
  Arrays items = node.datum(0).items();
  Array position = node.optionalScalar(1).value_or(sizeScalar(node.graph, -1));
  items.erase(items.begin() + positionIn(position, std::ssize(items), 0));
  return {Kind::List, items};
}

Array importSequenceAt(Node &node) {
  Datum sequence = node.datum(0);
  Array position = node.scalarInput(1);
  std::optional<Expr> known = knownSize(position);
  if (sequence.kind == Kind::Stack || (!(known && known->constant()) && areAlike(sequence.items())))
    return take(sequence.stacked(), position, 0);
  return sequence.items()[positionIn(position, fixedSize(sequence.length()), 0)];
}

Array importConcatFromSequence(Node &node) {
  Datum sequence = node.datum(0);
  auto axis = node.get<int64_t>("axis");
  bool isNew = node.flag("new_axis");
  if (sequence.kind != Kind::Stack)
    return (isNew ? stack : concatenate)(sequence.items(), axis);
  Array all = sequence.stacked();
  axis = normalizeAxis(axis, all.rank() - (isNew ? 0 : 1));
  return isNew ? moveAxis(all, 0, axis) : flatten(moveAxis(all, 0, axis), axis, axis + 2);
}

// A scalar is the size of all pieces but the last.
Datum importSplitToSequence(Node &node) {
  Array x = node.input(0);
  int64_t axis = normalizeAxis(node.integer("axis", 0), x.rank());
  std::optional<Array> sizes = node.optionalInput(1);
  bool keepsAxis = node.flag("keepdims", true) || sizes;
  if (sizes && sizes->rank() > 0)
    return {Kind::List, split(x, sizesFrom(*sizes), axis)};
  int64_t size = sizes ? toInt(*sizes) : 1;
  if (size < 1)
    throw Error("pieces of size {} are not possible", size);
  if (Expr count = floorDiv(x.size(axis), size); count * size == x.size(axis))
    return {Kind::Stack, {moveAxis(keepsAxis ? unflatten(x, axis, {count, size}) : x, axis, 0)}};
  Shape pieces(fixedSize(x.size(axis)) / size, size);
  pieces.push_back(mod(x.size(axis), size));
  return {Kind::List, split(x, pieces, axis)};
}

Data mapItems(Node &node, const Data &inputs, const Subgraph &body) {
  Data outputs(node.outputCount, Datum(Kind::List, {}));
  std::vector<Arrays> items;
  for (const Datum &input : inputs)
    items.push_back(input.isSequence() ? input.items() : Arrays{});
  for (int64_t i = 0; i < std::ssize(items[0]); ++i) {
    Data arguments = inputs;
    for (size_t k = 0; k < inputs.size(); ++k)
      if (inputs[k].isSequence())
        arguments[k] = items[k][i];
    Data results = body(arguments, sizeScalar(node.graph, i));
    for (size_t k = 0; k < std::min(results.size(), outputs.size()); ++k)
      outputs[k].arrays.push_back(results[k].tensor());
  }
  return outputs;
}

Data mapStacks(Node &node, const Data &inputs, const Subgraph &body) {
  Arrays stacks{arange(node.graph, inputs[0].length())};
  for (const Datum &input : inputs)
    if (input.isSequence())
      stacks.push_back(input.stacked());
  auto step = [&](const Arrays &, const Arrays &items) {
    Data arguments = inputs;
    auto item = items.begin();
    for (Datum &argument : arguments)
      if (argument.isSequence())
        argument = *++item;
    Step next;
    std::ranges::transform(body(arguments, items[0]), std::back_inserter(next.outputs),
                           &Datum::tensor);
    return next;
  };
  Data outputs;
  for (Array output : scan(step, {}, stacks).outputs)
    outputs.emplace_back(Kind::Stack, Arrays{output});
  return outputs;
}

Data importSequenceMap(Node &node) {
  Expr length = node.datum(0).length();
  Data inputs = node.data();
  for (const Datum &input : inputs)
    if (input.isSequence())
      unify(node.graph, length, input.length());
  bool areFixed = std::ranges::all_of(
      inputs, [](const Datum &input) { return !input.isSequence() || input.length().constant(); });
  return (areFixed ? mapItems : mapStacks)(node, inputs, node.subgraph("body"));
}

Datum importOptional(Node &node) {
  node.ignore({"type"});
  return node.datum(0);
}

Array importOptionalHasElement(Node &node) {
  Datum optional = node.datum(0);
  return optional.isPresent.value_or(scalar(node.graph, optional ? 1 : 0, DType::Bool));
}

Datum importOptionalGetElement(Node &node) {
  Datum optional = node.datum(0);
  if (!optional)
    throw Error("the optional is empty");
  if (std::optional<Array> isPresent = std::exchange(optional.isPresent, std::nullopt))
    for (Array &x : optional.arrays)
      x = checked(x, *isPresent, "the optional is empty");
  return optional;
}

constexpr Converter kConverters[] = {
    {"ConcatFromSequence", importConcatFromSequence},
    {"Optional", importOptional},
    {"OptionalGetElement", importOptionalGetElement},
    {"OptionalHasElement", importOptionalHasElement},
    {"SequenceAt", importSequenceAt},
    {"SequenceConstruct", [](Node &node) { return Datum(Kind::List, node.inputs()); }},
    {"SequenceEmpty", importSequenceEmpty},
    {"SequenceErase", importSequenceErase},
    {"SequenceInsert", importSequenceInsert},
    {"SequenceLength", [](Node &node) { return sizeScalar(node.graph, node.datum(0).length()); }},
    {"SequenceMap", importSequenceMap},
    {"SplitToSequence", importSplitToSequence},
};

} // namespace

Converters sequenceConverters() { return kConverters; }

} // namespace plait::importer
