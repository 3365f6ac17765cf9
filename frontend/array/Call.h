// Calls what was made elsewhere: a finished program, such as an imported model, or native code.
#pragma once

#include "frontend/array/Array.h"

#include <map>
#include <optional>

namespace plait::array {

/// Adds the ops of `program` to `graph`, and returns its outputs. The inputs' sizes take the place
/// of its symbols. `weights` replace the entries of `Program::parameters` that they name, so that
/// they can be trained. Throws Error if a name is unknown or a type does not fit.
Arrays call(Graph &graph, const Program &program, const Arrays &inputs,
            const std::map<std::string, Array> &weights = {});

struct ArrayType {
  DType dtype;
  Shape shape;
};

/// Calls the function that whoever loads the program supplies under `name`, and hands it `config`.
/// It must have no effect but its results: a call is dropped or shared like any other op.
Arrays callback(Graph &graph, const std::string &name, const Arrays &inputs,
                const std::vector<ArrayType> &results, const std::string &config = "");

/// A constant that stays a parameter of the program, however small it is, unless its elements are
/// asked for while tracing.
Array weight(Graph &graph, const Tensor &tensor, const std::string &name);

/// The key of `x` in `Program::parameters`, if it is a parameter.
std::optional<std::string> parameterKeyOf(Array x);

/// Whether the tracing so far has depended on the elements of a parameter.
bool wasRead(const Graph &graph, const std::string &key);

} // namespace plait::array
