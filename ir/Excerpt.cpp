#include "ir/Excerpt.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>
#include <span>
#include <unistd.h>

namespace plait {
namespace {

using llvm::StringRef;

constexpr size_t kNeighbours = 2, kWidth = 112;
/// Of a line that is cut, this much is left before what is underlined.
constexpr size_t kLead = 40;
constexpr llvm::StringLiteral kEllipsis = "...";

/// The part of a line that starts at `first`, with no control characters.
std::string cut(StringRef line, size_t first) {
  std::string shown = line.rtrim().substr(first, kWidth).str();
  std::ranges::replace_if(shown, [](char c) { return !llvm::isPrint(c); }, ' ');
  if (first > 0)
    shown.replace(0, kEllipsis.size(), kEllipsis);
  return line.rtrim().size() > first + kWidth ? shown + kEllipsis.str() : shown;
}

bool isUnderline(StringRef line) {
  line = line.ltrim(' ');
  return line.consume_front("|") && line.ltrim(' ').rtrim('~') == "^";
}

void colour(std::string &line, size_t start, size_t end) {
  line.insert(std::min(end, line.size()), "\x1b[0m")
      .insert(std::min(start, line.size()), "\x1b[1;31m");
}

} // namespace

std::string excerpt(std::string_view text, size_t start, size_t end, bool withLineNumbers) {
  StringRef before = StringRef(text).take_front(start);
  size_t marked = before.count('\n'), column = before.size() - (before.rfind('\n') + 1);
  size_t length = std::clamp<size_t>(end - start, 1, kWidth - kLead);
  size_t first = column + length > kWidth ? column - kLead : 0;
  llvm::SmallVector<StringRef> lines;
  StringRef(text).split(lines, '\n', static_cast<int>(marked + kNeighbours + 1));
  if (lines.size() > marked + 1 && lines.back().empty())
    lines.pop_back();

  std::vector<std::string> shown;
  for (size_t i = marked - std::min(marked, kNeighbours);
       i < std::min(marked + kNeighbours + 1, lines.size()); ++i) {
    shown.push_back(fmt::format("{:>5} | {}", withLineNumbers ? std::to_string(i + 1) : "",
                                cut(lines[i], i == marked ? first : 0)));
    if (i == marked)
      shown.push_back(fmt::format("{:5} | {:{}}{:~<{}}", "", "", column - first, "^", length));
  }
  return llvm::join(shown, "\n");
}

void printHighlighted(std::FILE *stream, std::string_view message) {
  const char *refusal = std::getenv("NO_COLOR");
  bool isColoured = isatty(fileno(stream)) && !(refusal && *refusal);
  std::vector<std::string> lines;
  for (StringRef line : llvm::split(message, '\n')) {
    lines.push_back(line.str());
    if (isColoured && lines.size() > 1 && isUnderline(line))
      for (std::string &each : std::span(lines).last(2))
        colour(each, line.find('^'), line.size());
  }
  fmt::println(stream, "{}", llvm::join(lines, "\n"));
}

} // namespace plait
