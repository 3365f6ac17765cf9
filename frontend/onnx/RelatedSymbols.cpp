#include "frontend/onnx/RelatedSymbols.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace plait::importer {
namespace {

using Exprs = std::set<Expr, ExprLess>;
using Pair = std::pair<Expr, Expr>;

Exprs symbolsIn(const Expr &size) {
  Exprs symbols;
  size.forEachAtom([&](const AtomRef &atom) {
    if (atom->isLeaf())
      symbols.emplace(atom);
  });
  return symbols;
}

std::optional<Pair> findPair(const Shape &group, const Exprs &requirements) {
  Exprs members(group.begin(), group.end());
  std::map<Expr, Expr, ExprLess> byRole;
  for (const Expr &requirement : requirements) {
    Exprs symbols = symbolsIn(requirement);
    for (const Expr &symbol : symbols) {
      if (symbols.size() < 2 || !members.contains(symbol))
        continue;
      for (const Expr &other : symbols)
        if (other != symbol && members.contains(other) && requirements.contains(-requirement) &&
            requirement.substitute(symbol, other) == 0)
          return Pair(symbol, other);
      Expr role = requirement.substitute(symbol, Expr::symbol("\n"));
      if (auto [other, isNew] = byRole.try_emplace(role, symbol); !isNew)
        return Pair(symbol, other->second);
    }
  }
  return std::nullopt;
}

} // namespace

std::vector<Shape> mergeRelatedSymbols(std::vector<Shape> groups, std::vector<Expr> requirements) {
  for (bool hasMerged = true; std::exchange(hasMerged, false);)
    for (Shape &group : groups)
      while (auto pair = findPair(group, {requirements.begin(), requirements.end()})) {
        std::ranges::replace(group, pair->first, pair->second);
        for (Expr &requirement : requirements)
          requirement = requirement.substitute(pair->first, pair->second);
        hasMerged = true;
      }
  return groups;
}

} // namespace plait::importer
