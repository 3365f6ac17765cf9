#pragma once

#include <fmt/format.h>
#include <unistd.h>

namespace plait {

/// One line on a terminal, which is erased at the end.
class ProgressLine {
public:
  ~ProgressLine() { erase(); }

  void show(std::string_view activity, std::string_view step) const {
    erase();
    if (onTerminal)
      std::fputs(fmt::format("{}: {}", activity, step).c_str(), stderr);
  }

  void erase() const {
    if (onTerminal)
      std::fputs("\r\x1b[K", stderr);
  }

private:
  bool onTerminal = isatty(STDERR_FILENO);
};

} // namespace plait
