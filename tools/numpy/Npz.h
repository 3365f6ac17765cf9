// NumPy's `.npz` format: a zip archive of `.npy` arrays.
#pragma once

#include "runtime/Binding.h"

#include <filesystem>

namespace plait {

NamedTensors readNpz(const std::filesystem::path &path);
void writeNpz(const std::filesystem::path &path, const NamedTensors &arrays);

} // namespace plait
