#pragma once

#include "support/Export.h"

#include <fmt/format.h>
#include <stdexcept>

namespace PLAIT_PUBLIC plait {

/// Bad input: a model, file, option or tensor that Plait cannot accept. The message names the cause
/// in the user's terms. Plait's own bugs are assertions instead.
class Error : public std::runtime_error {
public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args &&...args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

} // namespace PLAIT_PUBLIC plait
