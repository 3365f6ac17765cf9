#pragma once

#include <string_view>

namespace plait {

/// The folder `page/` as one file, which has yet to get its data.
std::string_view pageTemplate();

} // namespace plait
