#pragma once

#include "runtime/Model.h"

namespace plait {

/// The same inputs every time: floats in [-1, 1), and other elements 0 or 1, which nearly every
/// model takes as indices or masks. Throws Error if a size is not fixed.
std::vector<Tensor> seededInputs(const Executable &executable);

/// After warming up, the milliseconds that each of `runs` runs takes, or of as many as fill
/// `seconds`.
std::vector<double> timeRuns(Context &context, std::span<const Tensor> inputs, double seconds,
                             std::optional<int> runs);

/// After `timeRuns`: the median milliseconds of a run whose inputs and outputs stay on the device.
/// Nothing for a CPU.
std::optional<double> timeOnDevice(Context &context);

void printTimes(std::vector<double> milliseconds, std::optional<double> onDevice, int threads,
                bool json);

} // namespace plait
