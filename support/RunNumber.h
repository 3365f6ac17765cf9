#pragma once

#include <string_view>

namespace plait {

/// A symbol that any `plait.size` may use: how many runs of the loaded model have begun before.
inline constexpr std::string_view kRunNumber = "run$";

} // namespace plait
