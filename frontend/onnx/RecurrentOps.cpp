// Layers that carry a state along a sequence.
#include "frontend/array/Ops.h"
#include "frontend/array/Recurrent.h"
#include "frontend/onnx/Converters.h"

#include <algorithm>
#include <cmath>

namespace plait::importer {
namespace {

/// What RNN, GRU and LSTM share.
class Layer {
public:
  /// Runs one direction, given its number and its activations.
  using Run = std::function<Step(const RecurrentLayer &, int64_t, std::span<const Activation>)>;

  Layer(Node &node, Array inputWeights, Array hiddenWeights)
      : node(node), isBatchFirst(node.flag("layout")), x(timeFirst(node.input(0))),
        inputWeights(inputWeights), hiddenWeights(hiddenWeights),
        reversed(node.choice<std::vector<bool>>(
            "direction",
            {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}})) {
    node.ignore({"output_sequence"});
    if (std::optional<int64_t> size = node.find<int64_t>("hidden_size"))
      unify(node.graph, *size, hiddenWeights.size(-1));
  }

  Array state(size_t input, int64_t direction) const {
    std::optional<Array> given = node.optionalInput(input);
    return given ? of(timeFirst(*given), direction)
                 : full(node.graph, {x.size(1), hiddenWeights.size(-1)}, 0, x.dtype());
  }

  /// One direction's share of something that has a first axis for them.
  Array of(Array all, int64_t direction) const {
    return takeOne(withSize(all, 0, std::ssize(reversed)), direction, 0);
  }

  Arrays run(const Strings &usualActivations, const Run &runOne) const {
    std::vector<Activation> all = readActivations(usualActivations);
    std::vector<Arrays> results;
    for (int64_t i = 0; i < std::ssize(reversed); ++i) {
      auto own = std::span(all).subspan(i * usualActivations.size(), usualActivations.size());
      auto [states, outputs] = runOne(describe(i, own), i, own);
      states.insert(states.begin(), outputs[0]);
      results.resize(states.size());
      for (size_t k = 0; k < states.size(); ++k)
        results[k].push_back(states[k]);
    }
    Array y = stack(results[0], 1);
    Arrays outputs{isBatchFirst ? transpose(y, {2, 0, 1, 3}) : y};
    for (size_t k = 1; k < results.size(); ++k)
      outputs.push_back(timeFirst(stack(results[k], 0)));
    return outputs;
  }

  Array input() const { return x; }

private:
  Array timeFirst(Array y) const { return isBatchFirst ? swapAxes(y, 0, 1) : y; }

  std::vector<Activation> readActivations(const Strings &usual) const {
    Strings names = node.find<Strings>("activations").value_or(Strings{});
    auto alphas =
        node.find<std::vector<double>>("activation_alpha").value_or(std::vector<double>{});
    auto betas = node.find<std::vector<double>>("activation_beta").value_or(std::vector<double>{});
    size_t count = usual.size() * reversed.size();
    if (!names.empty() && names.size() < count)
      throw Error("{} activations are needed, not {}", count, names.size());
    std::vector<Activation> all;
    for (size_t i = 0; i < count; ++i)
      all.push_back(
          namedActivation(names.empty() ? usual[i % usual.size()] : names[i], alphas, betas));
    return all;
  }

  RecurrentLayer describe(int64_t direction, std::span<const Activation> activations) const {
    auto clipped = [limit = node.find<double>("clip")](const Activation &activate) {
      return [=](Array y) { return activate(limit ? clip(y, -*limit, *limit) : y); };
    };
    const Expr &width = hiddenWeights.size(1);
    std::optional<Array> given = node.optionalInput(3);
    Array both = given ? of(*given, direction) : full(node.graph, {2 * width}, 0, x.dtype());
    Arrays biases = split(both, {width, width}, 0);
    return {of(inputWeights, direction),
            of(hiddenWeights, direction),
            biases[0],
            biases[1],
            node.optionalInput(4),
            reversed[direction],
            clipped(activations[0]),
            clipped(activations[activations.size() > 1 ? 1 : 0])};
  }

  Node &node;
  bool isBatchFirst;
  Array x, inputWeights, hiddenWeights;
  std::vector<bool> reversed;
};

Arrays importRnn(Node &node) {
  Layer layer(node, node.input(1), node.input(2));
  return layer.run({"Tanh"}, [&](const RecurrentLayer &one, int64_t direction, auto) {
    return simpleRnn(layer.input(), one, layer.state(5, direction));
  });
}

Arrays importGru(Node &node) {
  Layer layer(node, node.input(1), node.input(2));
  return layer.run({"Sigmoid", "Tanh"}, [&](const RecurrentLayer &one, int64_t direction, auto) {
    return gru(layer.input(), one, layer.state(5, direction), node.flag("linear_before_reset"));
  });
}

Arrays importLinearAttention(Node &node) {
  auto [isGated, isDelta] =
      node.choice<std::pair<bool, bool>>("update_rule", {{"gated_delta", {true, true}},
                                                         {"linear", {false, false}},
                                                         {"gated", {true, false}},
                                                         {"delta", {false, true}}});
  node.ignore({"chunk_size"});
  auto queryHeads = node.get<int64_t>("q_num_heads"), keyHeads = node.get<int64_t>("kv_num_heads");
  int64_t heads = node.integer("v_num_heads", 0) ? node.get<int64_t>("v_num_heads") : keyHeads;
  if (std::min({queryHeads, keyHeads, heads}) < 1)
    throw Error("the numbers of heads must be positive");
  auto byHead = [&](size_t index, int64_t count) {
    return unflatten(swapAxes(astype(node.input(index), DType::F32), 0, 1), 2, {count, -1});
  };
  auto shared = [&](Array x) { return repeat(x, heads / keyHeads, 2); };
  LinearAttention inputs{unflatten(shared(byHead(0, queryHeads)), 2, {heads, -1}),
                         shared(byHead(1, keyHeads)), byHead(2, heads)};
  if (isGated)
    inputs.logDecay = byHead(4, heads);
  if (isDelta)
    inputs.rate = byHead(5, node.input(5).size(-1) == 1 ? 1 : heads);

  std::optional<Array> past = node.optionalInput(3);
  Shape shape{inputs.keys.size(1), heads, inputs.keys.size(3), inputs.values.size(3)};
  auto [last, steps] = linearAttention(inputs, past ? withShape(astype(*past, DType::F32), shape)
                                                    : full(node.graph, shape, 0, DType::F32));
  double scale = node.real("scale", 0);
  Array y = steps[0] * (scale != 0 ? scale : 1 / std::sqrt(fixedSize(shape[2])));
  DType dtype = node.input(0).dtype(), stateType = past ? past->dtype() : dtype;
  return {astype(swapAxes(flatten(y, 2, 5), 0, 1), dtype), astype(last[0], stateType),
          astype(swapAxes(steps[1], 0, 1), stateType)};
}

Arrays importCausalConvWithState(Node &node) {
  Array x = node.input(0), weights = node.input(1);
  Window window = windowOf(weights);
  window.dilations = {node.integer("dilation", 1)};
  window.check(x);
  Shape history{x.size(0), x.size(1), window.span(0) - 1};
  Array past = node.optionalInput(3).value_or(full(node.graph, history, 0, x.dtype()));
  Array all = concatenate({withShape(past, history), x}, 2);
  Array y = withSize(conv(widen(all), weights, window, fixedSize(weights.size(0))), 2, x.size(2));
  if (std::optional<Array> bias = node.optionalInput(2))
    y = y + alongAxis(*bias, 1, 3);
  if (node.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}}))
    y = silu(y);
  return {astype(y, x.dtype()), narrow(all, 2, x.size(2), history[2])};
}

constexpr Converter kConverters[] = {
    {"CausalConvWithState", importCausalConvWithState},
    {"GRU", importGru},
    {"LSTM", [](Node &node) { return lstm(node, node.input(1), node.input(2)); }},
    {"LinearAttention", importLinearAttention},
    {"RNN", importRnn},
};

} // namespace

Arrays lstm(Node &node, Array inputWeights, Array hiddenWeights) {
  Layer layer(node, inputWeights, hiddenWeights);
  auto runOne = [&](const RecurrentLayer &one, int64_t direction, auto activations) {
    LstmOptions options{.couplesGates = node.flag("input_forget"), .output = activations[2]};
    if (std::optional<Array> peepholes = node.optionalInput(7))
      options.peepholes = layer.of(*peepholes, direction);
    return lstm(layer.input(), one, layer.state(5, direction), layer.state(6, direction), options);
  };
  return layer.run({"Sigmoid", "Tanh", "Tanh"}, runOne);
}

Converters recurrentConverters() { return kConverters; }

} // namespace plait::importer
