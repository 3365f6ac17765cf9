// The `.plait` file. docs/deployment.md describes its layout.
#pragma once

#include "runtime/Executable.h"
#include "runtime/Files.h"

#include <filesystem>
#include <ostream>

namespace plait {

void writeExecutable(const Executable &executable, std::ostream &out);
void saveExecutable(const Executable &executable, const std::filesystem::path &path);

/// The weights stay in the file, which is mapped. Throws Error if the file is foreign, truncated,
/// damaged or of another version.
Executable loadExecutable(const std::filesystem::path &path);
Executable parseExecutable(const MappedFile &file);

} // namespace plait
