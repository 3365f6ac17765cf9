// The inputs of a model, as the options specialize them.
#pragma once

#include "frontend/onnx/Datum.h"
#include "frontend/onnx/Options.h"

#include <functional>

namespace plait::importer {

/// An input as the file declares it.
struct DeclaredInput {
  /// A number, a name, or nothing if the size is unknown.
  using Size = std::variant<std::monostate, int64_t, std::string>;

  std::string name;
  ElementType type;
  std::optional<std::vector<Size>> sizes; ///< Absent if even the rank is unknown.
  bool hasDefault;                        ///< Whether an initializer has the same name.
};

using NamedArrays = std::vector<std::pair<std::string, array::Array>>;

/// Leaves out the inputs that have a default value, unless the options give them another, and gives
/// each unknown size a name.
std::vector<DeclaredInput> chooseInputs(std::vector<DeclaredInput> inputs,
                                        const ImportOptions &options);

/// Gives axes that share a name different ones, unless the model needs them equal. `trace`
/// translates it for some inputs, and returns what it requires of their sizes.
void separateSizes(
    std::vector<DeclaredInput> &inputs, const ImportOptions &options,
    const std::function<std::vector<Expr>(const std::vector<DeclaredInput> &)> &trace);

/// Throws Error if the options name an input or size that is not there.
void checkNames(std::vector<DeclaredInput> inputs, const ImportOptions &options);

/// Adds the inputs to `graph`, or constants in their place.
Data addInputs(array::Graph &graph, std::vector<DeclaredInput> inputs,
               const ImportOptions &options);

/// Says that the model has no `kind` called `name`, and lists some that it has.
Error unknownName(std::string_view kind, const std::string &name, std::vector<std::string> known);

} // namespace plait::importer
