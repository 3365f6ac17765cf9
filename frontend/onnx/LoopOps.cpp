// Loop and Scan. A loop stays one in the compiled program if it keeps the types that it carries,
// and only appends to the sequences among them. Any other is unrolled.
#include "frontend/array/DataSizes.h"
#include "frontend/array/Ops.h"
#include "frontend/array/Tracing.h"
#include "frontend/onnx/Converters.h"

#include <algorithm>
#include <limits>

namespace plait::importer {
namespace {

using Kind = Datum::Kind;

constexpr int64_t kMostUnrolled = 1024;

/// `sequence` followed by the items of `steps`, which has a stack for each item that a step
/// appends.
Datum extended(const Datum &sequence, const Arrays &steps) {
  if (steps.empty())
    return sequence;
  Array added = flatten(stack(steps, 1), 0, 2);
  return {Kind::Stack,
          {sequence.length() == 0 ? added : concatenate({sequence.stacked(), added}, 0)}};
}

class Loop {
public:
  explicit Loop(Node &node)
      : graph(node.graph), outside(graph), body(node.subgraph("body")),
        limit(node.optionalScalar(0)),
        starts(node.optionalScalar(1).value_or(scalar(graph, 1, DType::Bool))),
        initial(node.data(2)) {}

  /// If `insists`, a size that each step takes from data is required to stay the same.
  Data roll(bool insists) {
    insistsOnSizes = insists;
    Arrays first{sizeScalar(graph, 0)};
    for (const Datum &datum : initial)
      if (!datum.isSequence())
        first.push_back(datum.codes());
    Arrays counted = count(first);
    if (emitted.empty() && !(runsToLimit && limit))
      return assemble({{counted.begin(), counted.end() - 1}, {}});
    Expr steps = sizeFrom(runsToLimit && limit ? where(starts, maximum(*limit, 0), 0) : counted[0]);
    std::vector<Shape> shapes = measureEmitted(first, steps);
    auto step = [&](const Arrays &carried, const Arrays &) {
      Arrays next = advance(carried), outputs = emitted;
      next.pop_back();
      for (size_t i = 0; i < outputs.size(); ++i)
        outputs[i] = withShape(outputs[i], shapes[i]);
      return Step{next, outputs};
    };
    return assemble(scan(step, first, {}, steps));
  }

  /// Throws as `toInt` does unless it is known when the loop ends.
  Data unroll() {
    int64_t most = limit ? toInt(*limit) : std::numeric_limits<int64_t>::max(), steps = 0;
    Data carried = initial;
    std::vector<Arrays> outputs;
    for (Array goesOn = starts; steps < most && toInt(goesOn) != 0; ++steps) {
      if (steps == kMostUnrolled)
        throw Error("it has more than {} steps", kMostUnrolled);
      Data results = callBody(sizeScalar(graph, steps), carried);
      goesOn = results[0].tensor();
      std::copy_n(results.begin() + 1, carried.size(), carried.begin());
      outputs.resize(results.size() - 1 - carried.size());
      for (size_t i = 0; i < outputs.size(); ++i)
        outputs[i].push_back(results[1 + carried.size() + i].tensor());
    }
    for (const Arrays &items : outputs)
      carried.emplace_back(stack(items, 0));
    if (steps == 0)
      for (Array item : arraysOf(skip(callBody(sizeScalar(graph, 0), carried))))
        carried.emplace_back(narrow(expandDims(item, {0}), 0, 0, 0));
    return carried;
  }

private:
  Data callBody(Array step, const Data &carried) const {
    Data arguments{step, scalar(graph, 1, DType::Bool)};
    arguments.insert(arguments.end(), carried.begin(), carried.end());
    Data results = body(arguments, step);
    if (results.size() <= carried.size())
      throw Error("its body has {} outputs, for {} carried values", results.size(), carried.size());
    return results;
  }

  /// The scan outputs among the results of the body.
  Data skip(const Data &results) const {
    return {results.begin() + 1 + std::ssize(initial), results.end()};
  }

  Array fitted(Array after, Array before) const {
    auto mayStay = [&](const Expr &now, const Expr &earlier) {
      return now == earlier || (insistsOnSizes && now.asAtom() && !outside.sees({now}));
    };
    if (after.dtype() != before.dtype() ||
        !std::ranges::equal(after.shape(), before.shape(), mayStay))
      throw DependsOnSize("it carries {} into a step and {} out of it", before, after);
    return withShape(after, before.shape());
  }

  /// From the counter and the carried tensors to the next ones, and then whether to go on.
  Arrays advance(const Arrays &state) {
    Data carried;
    auto tensor = state.begin();
    for (const Datum &datum : initial)
      carried.push_back(datum.isSequence() ? Datum(Kind::Tail, {})
                                           : Datum(*++tensor, datum.format));
    Data results = callBody(state[0], carried);
    Arrays next{state[0] + 1};
    emitted.clear();
    appended.clear();
    for (size_t i = 0; i < carried.size(); ++i) {
      const Datum &result = results[i + 1];
      if (result.kind != carried[i].kind || result.format != carried[i].format ||
          result.isPresent || initial[i].isPresent)
        throw Error("it carries {} into a step and {} out of it", carried[i], result);
      if (result.kind == Kind::Tensor)
        next.push_back(fitted(result.codes(), carried[i].codes()));
      else
        emitted.insert(emitted.end(), result.arrays.begin(), result.arrays.end());
      appended.push_back(result.kind == Kind::Tail ? std::ssize(result.arrays) : 0);
    }
    if (!std::ranges::all_of(emitted, [&](Array x) { return outside.sees(x.shape()); }))
      throw DependsOnSize("it appends items whose sizes may differ to a sequence");
    for (const Datum &output : skip(results))
      emitted.push_back(output.tensor());
    next.push_back(reshape(results[0].tensor(), {}));
    runsToLimit = knownSize(next.back()) == Expr(1);
    return next;
  }

  /// Runs the loop without its scan outputs. The first result is the number of steps.
  Arrays count(Arrays first) {
    first.push_back(starts);
    auto goesOn = [&](const Arrays &state) {
      return limit ? state.back() & less(state[0], *limit) : state.back();
    };
    return whileLoop(goesOn, [&](const Arrays &state) { return advance(state); }, first);
  }

  /// The sizes that a step takes from data are those of the first.
  std::vector<Shape> measureEmitted(const Arrays &first, const Expr &steps) {
    auto isVisible = [&](Array x) { return outside.sees(x.shape()); };
    Arrays items = emitted;
    auto once = [&](const Arrays &) {
      advance(first);
      return emitted;
    };
    auto never = [&](const Arrays &) {
      Arrays empty;
      for (Array x : items) {
        Shape shape = x.shape();
        std::ranges::replace_if(shape, [&](const Expr &size) { return !outside.sees({size}); }, 0);
        empty.push_back(full(graph, shape, 0, x.dtype()));
      }
      return empty;
    };
    if (!std::ranges::all_of(items, isVisible))
      items = condOfAnySizes(greater(sizeScalar(graph, steps), 0), once, never);
    std::vector<Shape> shapes;
    std::ranges::transform(items, std::back_inserter(shapes), &Array::shape);
    return shapes;
  }

  Data assemble(const Step &ended) const {
    Data results;
    auto tensor = ended.carried.begin(), output = ended.outputs.begin();
    for (size_t i = 0; i < initial.size(); output += appended[i++])
      results.push_back(initial[i].isSequence()
                            ? extended(initial[i], {output, output + appended[i]})
                            : Datum(*++tensor, initial[i].format));
    results.insert(results.end(), output, ended.outputs.end());
    return results;
  }

  Graph &graph;
  SizeScope outside;
  Subgraph body;
  std::optional<Array> limit;
  Array starts;
  Data initial;
  bool insistsOnSizes = false;

  // What the latest tracing of a step has found.
  Arrays emitted; ///< The items that it appends to sequences, and then its scan outputs.
  Ints appended;  ///< How many of them go to each carried value.
  bool runsToLimit = false;
};

std::optional<Data> attempt(const std::function<Data()> &trace) {
  try {
    return trace();
  } catch (const NeedsConstant &) {
    throw;
  } catch (const Error &) {
    return std::nullopt;
  }
}

Data importLoop(Node &node) {
  Loop loop(node);
  std::string obstacle;
  try {
    return loop.roll(false);
  } catch (const NeedsConstant &) {
    throw;
  } catch (const Error &error) {
    obstacle = error.what();
  }
  if (std::optional<Data> results = attempt([&] { return loop.unroll(); }))
    return *results;
  if (std::optional<Data> results = attempt([&] { return loop.roll(true); }))
    return *results;
  try {
    return loop.unroll();
  } catch (const DependsOnInput &) {
    throw;
  } catch (const Error &error) {
    throw DependsOnSize("{}, and it cannot be unrolled: {}", obstacle, error.what());
  }
}

/// Moves an axis to the front and reverses it if asked, or undoes that.
class ScanAxes {
public:
  ScanAxes(Node &node, std::string_view axesName, std::string_view directionsName)
      : axes(node.find<Ints>(axesName).value_or(Ints{})),
        directions(node.find<Ints>(directionsName).value_or(Ints{})) {}

  Array toFront(Array x, size_t i) const { return oriented(moveAxis(x, axis(i), 0), i); }
  Array fromFront(Array x, size_t i) const { return moveAxis(oriented(x, i), 0, axis(i)); }

private:
  int64_t axis(size_t index) const { return index < axes.size() ? axes[index] : 0; }
  Array oriented(Array x, size_t index) const {
    return index < directions.size() && directions[index] != 0 ? flip(x, {0}) : x;
  }

  Ints axes, directions;
};

/// `inputs` are the carried tensors and then the sequences.
Arrays scanOnce(Node &node, const Arrays &inputs) {
  auto count = node.get<int64_t>("num_scan_inputs");
  if (count < 1 || count > std::ssize(inputs))
    throw Error("num_scan_inputs is {}, with {} inputs", count, inputs.size());
  Subgraph body = node.subgraph("body");
  ScanAxes in(node, "scan_input_axes", node.opset < 9 ? "directions" : "scan_input_directions");
  ScanAxes out(node, "scan_output_axes", "scan_output_directions");
  Arrays initial(inputs.begin(), inputs.end() - count), sequences;
  for (int64_t i = 0; i < count; ++i)
    sequences.push_back(in.toFront(inputs[initial.size() + i], i));
  sequences.push_back(arange(node.graph, sequences[0].size(0)));
  auto step = [&](const Arrays &carried, const Arrays &items) {
    Data arguments(carried.begin(), carried.end());
    arguments.insert(arguments.end(), items.begin(), items.end() - 1);
    Step next;
    for (const Datum &result : body(arguments, items.back()))
      if (size_t i = next.carried.size(); i < carried.size())
        next.carried.push_back(withShape(result.tensor(), carried[i].shape()));
      else
        next.outputs.push_back(result.tensor());
    return next;
  };
  auto [results, outputs] = scan(step, initial, sequences);
  for (size_t i = 0; i < outputs.size(); ++i)
    results.push_back(out.fromFront(outputs[i], i));
  return results;
}

// In opset 8, everything has a batch axis in front, and the first input is for lengths.
Arrays importScan(Node &node) {
  if (node.opset >= 9)
    return scanOnce(node, node.inputs());
  Arrays batches;
  std::ranges::transform(node.data(1), std::back_inserter(batches), &Datum::tensor);
  auto each = [&](const Arrays &, const Arrays &entry) { return Step{{}, scanOnce(node, entry)}; };
  return scan(each, {}, batches).outputs;
}

constexpr Converter kConverters[] = {{"Loop", importLoop}, {"Scan", importScan}};

} // namespace

Converters loopConverters() { return kConverters; }

} // namespace plait::importer
