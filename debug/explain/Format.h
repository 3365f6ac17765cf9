// How names, types and counts are written in reports.
#pragma once

#include "debug/explain/Description.h"

#include "mlir/IR/Location.h"
#include "llvm/Support/JSON.h"

namespace plait {

/// The nodes or lines that a location names.
std::vector<std::string> sourcesOf(mlir::Location loc);

/// With U+FFFD in place of what is not UTF-8.
std::string validUtf8(llvm::StringRef text);
/// Quoted and escaped if it holds a character that a terminal would obey.
std::string printable(const std::string &text);

/// Such as `f32[batch, 768]`.
std::string format_as(const Description::Type &type); // NOLINT(readability-identifier-naming)

/// Such as `1.23 MB`, or a formula.
std::string withUnit(const Expr &count, std::string_view unit);

/// A number, or a formula in a string.
llvm::json::Value jsonOf(const Expr &count);
llvm::json::Value jsonOf(const Description &description);
std::string printJson(const llvm::json::Value &value);

/// A JSON array of what `convert` makes of each item.
llvm::json::Array jsonArray(auto &&items, auto convert) {
  llvm::json::Array array;
  for (auto &&item : items)
    array.push_back(convert(item));
  return array;
}

} // namespace plait
