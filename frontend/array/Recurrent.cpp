#include "frontend/array/Recurrent.h"

#include "frontend/array/Ops.h"

namespace plait::array {
namespace {

/// Gives the next states, the hidden one first, from the states and the input's share of the gates.
using Cell = std::function<Arrays(const Arrays &, Array)>;

Array project(Array x, Array weights) { return matmul(x, swapAxes(weights, 0, 1)); }

/// One of the stretches of `size` that lie along an axis.
Array part(Array x, int64_t index, const Expr &size, int64_t axis = -1) {
  return narrow(x, axis, size * index, size);
}

/// The input's share of the gates is one product for all times.
Step recur(Array x, const RecurrentLayer &layer, int64_t gates, Array bias, Arrays states,
           const Cell &cell) {
  if (x.rank() != 3 || layer.inputWeights.rank() != 2 || layer.hiddenWeights.rank() != 2)
    throw Error("the weights {} and {} do not suit a recurrent layer over {}", layer.inputWeights,
                layer.hiddenWeights, x);
  const Expr &size = layer.hiddenWeights.size(1);
  for (Array &state : states)
    state = withShape(state, {x.size(1), size});
  std::optional<Array> lengths;
  if (layer.lengths) {
    Array given = expandDims(withShape(*layer.lengths, {x.size(1)}), {1});
    lengths = checked(given, greaterEqual(given, 0) & lessEqual(given, x.size(0)),
                      "a sequence's length is out of range");
    for (Array &state : states)
      state = where(greater(*lengths, 0), state, 0);
  }
  auto step = [&](const Arrays &before, const Arrays &items) {
    Arrays after = cell(before, items[0]);
    for (Array &state : after)
      state = withShape(state, before[0].shape());
    if (!lengths)
      return Step{after, {after[0]}};
    Array isActive = less(items[1], *lengths);
    Array output = where(isActive, after[0], 0);
    for (size_t i = 0; i < after.size(); ++i)
      after[i] = where(isActive, after[i], before[i]);
    return Step{after, {output}};
  };
  Array shares = withSize(project(x, layer.inputWeights) + bias, 2, size * gates);
  return scan(step, states, {shares, arange(x.graph(), x.size(0))}, std::nullopt, layer.reverse);
}

} // namespace

Step simpleRnn(Array x, const RecurrentLayer &layer, Array hidden) {
  auto cell = [&](const Arrays &state, Array share) {
    return Arrays{layer.candidate(share + project(state[0], layer.hiddenWeights))};
  };
  return recur(x, layer, 1, layer.inputBias + layer.hiddenBias, {hidden}, cell);
}

Step gru(Array x, const RecurrentLayer &layer, Array hidden, bool resetsProduct) {
  auto cell = [&](const Arrays &state, Array share) {
    Array h = state[0];
    const Expr &size = h.size(1);
    auto recurrent = [&](Array of, int64_t first, int64_t count) {
      auto rows = [&](Array all) { return narrow(all, 0, size * first, size * count); };
      return project(of, rows(layer.hiddenWeights)) + rows(layer.hiddenBias);
    };
    Array own = recurrent(h, 0, resetsProduct ? 3 : 2);
    Array update = layer.gate(part(share, 0, size) + part(own, 0, size));
    Array reset = layer.gate(part(share, 1, size) + part(own, 1, size));
    Array past = resetsProduct ? reset * part(own, 2, size) : recurrent(reset * h, 2, 1);
    return Arrays{(1 - update) * layer.candidate(part(share, 2, size) + past) + update * h};
  };
  return recur(x, layer, 3, layer.inputBias, {hidden}, cell);
}

Step lstm(Array x, const RecurrentLayer &layer, Array hidden, Array cell,
          const LstmOptions &options) {
  auto next = [&](const Arrays &state, Array share) {
    const Expr &size = state[0].size(1);
    Array sums = share + project(state[0], layer.hiddenWeights);
    auto gate = [&](int64_t index, Array seen) {
      Array sum = part(sums, index, size);
      return layer.gate(options.peepholes ? sum + part(*options.peepholes, index, size) * seen
                                          : sum);
    };
    Array input = gate(0, state[1]), forget = options.couplesGates ? 1 - input : gate(2, state[1]);
    Array c = forget * state[1] + input * layer.candidate(part(sums, 3, size));
    return Arrays{gate(1, c) * options.output(c), c};
  };
  return recur(x, layer, 4, layer.inputBias + layer.hiddenBias, {hidden, cell}, next);
}

Step linearAttention(const LinearAttention &inputs, Array state) {
  auto step = [&](const Arrays &carried, const Arrays &items) {
    Array memory = carried[0], key = items[1], value = items[2];
    if (inputs.logDecay)
      memory = memory * expandDims(exp(items[3]), {-1});
    if (inputs.rate)
      value = items[4] * (value - squeeze(matmul(expandDims(key, {-2}), memory), {-2}));
    memory = withShape(memory + expandDims(key, {-1}) * expandDims(value, {-2}), state.shape());
    return Step{{memory}, {matmul(items[0], memory), memory}};
  };
  return scan(step, {state},
              {inputs.queries, inputs.keys, inputs.values, inputs.logDecay.value_or(inputs.keys),
               inputs.rate.value_or(inputs.keys)});
}

} // namespace plait::array
