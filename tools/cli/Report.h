#pragma once

#include "runtime/Binding.h"

#include <filesystem>

namespace plait {

/// Prints the signature, the target, the counts of ops and kernels, and the memory.
void printReport(const std::filesystem::path &file, const Executable &executable);

/// Prints a line for each weight that a checkpoint must have.
void printWeights(const SourceWeights &sources);

/// Prints each array's type, range and first elements.
void printSummary(const NamedTensors &arrays);

} // namespace plait
