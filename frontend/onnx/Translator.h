// Walks an ONNX graph, and has each node converted.
#pragma once

#include "frontend/onnx/Model.h"
#include "frontend/onnx/Signature.h"
#include "frontend/onnx/Weights.h"

namespace plait::importer {

/// Traces `model` into `graph`, and returns its outputs.
NamedArrays translate(Model &model, array::Graph &graph, WeightRecorder &weights,
                      const ImportOptions &options);

} // namespace plait::importer
