// Questions about a graph that is being traced.
#pragma once

#include "frontend/array/Array.h"

#include <set>

namespace plait::array {

/// Something could not be traced because a size is not a number. Fixing sizes may help.
class DependsOnSize : public Error {
public:
  using Error::Error;
};

/// Whether `size` has a symbol that `sizeFrom` made.
bool dependsOnData(const Expr &size);

/// The size symbols that can be used where it is made.
class SizeScope {
public:
  explicit SizeScope(Graph &graph);

  bool sees(const Shape &sizes) const;

private:
  std::set<std::string> symbols;
};

/// The element at a row-major position of `x`, which has a static shape. It is computed from only
/// the elements that it needs, so it may be known even if others are not.
Array traceElement(Array x, int64_t position);

/// The conditions that `require` has been given so far, in any function.
std::vector<Expr> requirementsOf(Graph &graph);

} // namespace plait::array
