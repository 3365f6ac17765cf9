// Lines of text with a part underlined. Messages are plain, and get their colours when printed.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace plait {

/// The lines of `text` around the offsets from `start` to `end`, cut to fit a terminal.
std::string excerpt(std::string_view text, size_t start, size_t end, bool withLineNumbers);

/// Prints a line to a stream. What its excerpts underline is coloured, if the stream is a terminal
/// and NO_COLOR is not set.
void printHighlighted(std::FILE *stream, std::string_view message);

} // namespace plait
