// Reads ONNX models. docs/onnx.md lists what is supported.
#pragma once

#include "frontend/onnx/Options.h"
#include "ir/Program.h"

#include <filesystem>

namespace plait {

/// Reads a `.onnx` or `.onnxtxt` file. Throws Error if it is malformed or uses what Plait lacks.
Program importOnnx(const std::filesystem::path &file, const ImportOptions &options = {});

/// Reads the weights of another export of the graph that `sources` came from, and gives them the
/// names that they have there. Throws Error if the graph is another one.
Parameters importOnnxWeights(const std::filesystem::path &file, const SourceWeights &sources);

} // namespace plait
