// Recurrent layers over [time, batch, features]. Each gives its last states, and the hidden state
// at every time as its one output.
#pragma once

#include "frontend/array/Control.h"
#include "frontend/array/Elementwise.h"

namespace plait::array {

using Activation = std::function<Array(Array)>;

/// One direction of a layer. Weights and biases have the gates one after another on their first
/// axis.
struct RecurrentLayer {
  Array inputWeights, hiddenWeights;
  Array inputBias, hiddenBias;
  /// For each batch entry. At later times its states stay as they are, and its outputs are zero.
  /// With a length of 0, so are its states.
  std::optional<Array> lengths = {};
  bool reverse = false;
  Activation gate = sigmoid, candidate = tanh;
};

Step simpleRnn(Array x, const RecurrentLayer &layer, Array hidden);

/// The gates are update, reset and candidate. The reset applies to the hidden state, or else to its
/// product with the candidate's weights.
Step gru(Array x, const RecurrentLayer &layer, Array hidden, bool resetsProduct);

struct LstmOptions {
  /// How much the input, output and forget gates see of the cell.
  std::optional<Array> peepholes = {};
  /// Makes the forget gate one minus the input gate.
  bool couplesGates = false;
  Activation output = tanh;
};
/// The gates are input, output, forget and candidate.
Step lstm(Array x, const RecurrentLayer &layer, Array hidden, Array cell,
          const LstmOptions &options = {});

/// The inputs of `linearAttention`, as [time, batch, heads, ..].
struct LinearAttention {
  Array queries; ///< [.., queries that share the head, key features]
  Array keys, values;
  std::optional<Array> logDecay = {}; ///< [.., key features or 1]
  /// [.., 1]. With it, a step writes this share of what the state lacks of the value.
  std::optional<Array> rate = {};
};
/// Each step adds an outer product of its key and value to `state`, which is [batch, heads, key
/// features, value features]. The outputs are its products with the queries, and itself.
Step linearAttention(const LinearAttention &inputs, Array state);

} // namespace plait::array
