// The safetensors format: the size of a JSON header, the header, and the tensors' elements.
#pragma once

#include "runtime/Binding.h"

#include <filesystem>

namespace plait {

/// The tensors stay in the file, which is mapped. Throws Error if it is foreign or damaged.
NamedTensors readSafetensors(const std::filesystem::path &path);

void writeSafetensors(const NamedTensors &tensors, const std::filesystem::path &path);

} // namespace plait
