#pragma once

#include "debug/explain/Timing.h"

namespace plait {

/// The same inputs every time: floats in [-1, 1), and other elements 0 or 1, which nearly every
/// model takes as indices or masks. Throws Error if a size is not fixed.
std::vector<Tensor> seededInputs(const Executable &executable);

struct Times {
  int threads;
  std::vector<double> milliseconds; ///< Of each run.
  /// The median of runs whose inputs and outputs stay on the device. Nothing for a CPU.
  std::optional<double> onDevice;
};

Times timeModel(std::shared_ptr<const Model> model, std::span<const Tensor> inputs, int threads,
                const Duration &duration);

/// `profile` is empty, or else in the same format.
void printTimes(Times times, const std::string &profile, bool json);

} // namespace plait
