// The inputs of a model, as the options specialize them.
#pragma once

#include "frontend/array/Array.h"
#include "frontend/onnx/Options.h"

namespace plait::importer {

/// An input as the file declares it.
struct DeclaredInput {
  /// A number, a name, or nothing if the size is unknown.
  using Size = std::variant<std::monostate, int64_t, std::string>;

  std::string name;
  DType dtype;
  std::optional<std::vector<Size>> sizes; ///< Absent if even the rank is unknown.
  bool hasDefault;                        ///< Whether an initializer has the same name.
};

using NamedArrays = std::vector<std::pair<std::string, array::Array>>;

/// Adds the inputs to `graph`, or constants in their place. One with a default value is left out
/// unless the options give it another.
NamedArrays addInputs(array::Graph &graph, std::vector<DeclaredInput> inputs,
                      const ImportOptions &options);

/// Says that the model has no `kind` called `name`, and lists some that it has.
Error unknownName(std::string_view kind, const std::string &name, std::vector<std::string> known);

} // namespace plait::importer
