#include "debug/explain/Format.h"

#include "ir/ValueNames.h"

#include <fmt/ranges.h>

namespace plait {

std::vector<std::string> sourcesOf(mlir::Location loc) {
  std::vector<std::string> sources;
  withoutValueNames(loc)->walk([&](mlir::Location part) {
    if (auto name = llvm::dyn_cast<mlir::NameLoc>(part))
      sources.push_back(validUtf8(name.getName()));
    else if (auto file = llvm::dyn_cast<mlir::FileLineColLoc>(part))
      sources.push_back(fmt::format("{}:{}", validUtf8(file.getFilename()), file.getLine()));
    else
      return mlir::WalkResult::advance();
    return mlir::WalkResult::skip();
  });
  return sources;
}

std::string validUtf8(llvm::StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

std::string printable(const std::string &text) {
  std::string quoted = fmt::format("{:?}", text);
  auto escapes = llvm::count_if(text, [](char c) { return c == '"' || c == '\\'; });
  return quoted.size() == text.size() + escapes + 2 ? text : quoted;
}

std::string format_as(const Description::Type &type) {
  return fmt::format("{}[{}]", type.dtype, validUtf8(fmt::to_string(fmt::join(type.shape, ", "))));
}

std::string withUnit(const Expr &count, std::string_view unit) {
  if (!count.constant())
    return fmt::format("{} {}", count, unit);
  auto amount = static_cast<double>(count.constantTerm());
  constexpr const char *kPrefixes[] = {"", "k", "M", "G", "T", "P", "E"};
  size_t power = 0;
  for (; amount >= 999.5; ++power)
    amount /= 1000;
  return fmt::format("{:.3g} {}{}", amount, kPrefixes[power], unit);
}

llvm::json::Value jsonOf(const Expr &count) {
  if (count.constant())
    return count.constantTerm();
  return validUtf8(count.str());
}

std::string printJson(const llvm::json::Value &value) {
  std::string text;
  llvm::raw_string_ostream(text) << value;
  return text;
}

} // namespace plait
