#pragma once

#include "support/Error.h"
#include "support/Tensor.h"

#include <functional>
#include <map>
#include <optional>
#include <string>

namespace plait {

namespace array {
class Array;
} // namespace array

/// Traces the outputs of one node, which CustomOp.h describes. It may be called more than once.
struct CustomNode;
using CustomOp = std::function<std::vector<array::Array>(const CustomNode &)>;

/// How to specialize a model. A name that the model does not have is an error.
struct ImportOptions {
  /// Stands for the file, which then need not exist. Its name still gives the format, and its
  /// folder, if it has one, the external weights.
  std::optional<std::string_view> contents;
  /// Fixes named sizes.
  std::map<std::string, int64_t> dims;
  /// Fixes the shapes of inputs.
  std::map<std::string, std::vector<int64_t>> shapes;
  /// Fixes the values of inputs, which then leave the signature.
  std::map<std::string, Tensor> constants;
  /// The values of the graph to return, in place of its own outputs.
  std::vector<std::string> outputs;
  /// Keeps every float initializer but scalars as a named parameter, even one that looks like the
  /// constant of a formula.
  bool keepWeights = false;
  /// Each is `OUTPUT=INPUT`, where a `*` on both sides stands for the same text. A context keeps
  /// these outputs and feeds them back, so they leave the signature with their inputs.
  std::vector<std::string> states;
  /// Programs that are imported with different series draw different random numbers.
  uint32_t randomSeries = 0;
  /// Functions that stand for ops, by `domain.OpType`, or by `OpType` in the standard domain.
  std::map<std::string, CustomOp> customOps;
};

/// The model can be imported only if the shapes of its inputs are fixed.
class NeedsShapes : public Error {
public:
  using Error::Error;
};

/// An input decides a rank, an axis or a size, so `ImportOptions::constants` must give its value.
class NeedsConstant : public Error {
public:
  NeedsConstant(const std::string &input, std::string_view user)
      : Error("{} needs the value of the input '{}' at compile time; pass --const {}=FILE.npy",
              user, input, input),
        input(input) {}

  /// The same without the command line's option.
  std::string forLibraries() const {
    return fmt::format(
        "the model needs the value of the input '{}' at compile time; pass it in `constants`",
        input);
  }

  std::string input;
};

} // namespace plait
