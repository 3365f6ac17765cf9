// The weights of a model's source. runtime/Weights.h gives them to compiled code.
#pragma once

#include "ir/Program.h"
#include "runtime/Binding.h"

namespace plait {

/// Reads a safetensors file, or a `.onnx` or `.onnxtxt` export of the graph that `sources`
/// describe.
NamedTensors readWeights(const std::filesystem::path &file, const SourceWeights &sources);

/// The weights on the list of `sources`. The replaceable ones are taken from `weights`.
NamedTensors listedWeights(const SourceWeights &sources, const NamedTensors &weights);

/// Has the program share `weights` in place of its own. Throws Error as `checkWeights` does.
void replaceWeights(Program &program, const NamedTensors &weights);

} // namespace plait
