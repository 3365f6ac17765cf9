#pragma once

#include <string>
#include <string_view>

namespace plait {

/// The hunks of a unified diff between two texts that end with line breaks.
std::string diffLines(std::string_view before, std::string_view after);

} // namespace plait
