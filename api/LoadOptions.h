#pragma once

#include "frontend/onnx/Options.h"

#include <optional>

namespace plait {

/// The sizes from `low` to `high`, both included.
struct SizeRange {
  int64_t low, high;
};

/// How to specialize a model of any format. A name that the model does not have is an error.
struct LoadOptions : ImportOptions {
  /// Named sizes outside these ranges are refused at run time.
  std::map<std::string, SizeRange> ranges;
  /// The element type that floating-point inputs and outputs get.
  std::optional<DType> ioPrecision;
  /// The most that a state may grow to, along the axis on which it does.
  std::optional<int64_t> maxLength;
};

} // namespace plait
