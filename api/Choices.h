// Options as the C and Python interfaces spell them. A bad one throws Error.
#pragma once

#include "api/LoadOptions.h"
#include "support/Target.h"

namespace plait {

/// "f32", "f16" or "bf16". Messages call the choice `option`.
DType choosePrecision(std::string_view option, const std::string &name);

Target chooseTarget(const std::string &device, const std::string &precision,
                    const std::optional<std::string> &cpu, const std::optional<std::string> &arch);

/// Fixes a named size if the range has one value, and otherwise limits it.
void chooseSize(LoadOptions &options, const std::string &name, SizeRange range);

} // namespace plait
