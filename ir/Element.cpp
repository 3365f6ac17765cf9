#include "ir/Element.h"

#include <fmt/format.h>

namespace plait {

std::vector<Source> possibleSources(const Element &element) {
  auto result = cast<mlir::OpResult>(element.value);
  std::vector<Source> all =
      cast<MovementOp>(result.getOwner()).getSources(result.getResultNumber(), element.index);
  std::vector<Source> possible;
  for (Source &source : all) {
    std::erase_if(source.conditions, [](const Expr &c) { return provablyAtMost(0, c); });
    if (llvm::none_of(source.conditions, [](const Expr &c) { return provablyLess(c, 0); }))
      possible.push_back(std::move(source));
    if (!possible.empty() && possible.back().conditions.empty())
      break;
  }
  return possible;
}

Index indexOfIndices(const Index &index, int64_t axis, mlir::ValueRange indices) {
  return ArrayRef(index).slice(axis, typeOf(indices.front()).getRank());
}

Index indexThrough(const Index &index, int64_t axis, mlir::ValueRange indices,
                   const Index &picked) {
  Index through = ArrayRef(index).take_front(axis);
  llvm::append_range(through, picked);
  llvm::append_range(through, ArrayRef(index).drop_front(axis + typeOf(indices.front()).getRank()));
  return through;
}

Index variablesOver(ArrayRef<Expr> sizes, std::string_view prefix) {
  Index index;
  for (auto [axis, size] : llvm::enumerate(sizes))
    index.push_back(size == 1 ? 0 : Expr::variable(fmt::format("{}{}", prefix, axis), size));
  return index;
}

Expr extentOf(const Expr &variable) { return variable.constant() ? 1 : variable.asAtom()->lhs; }

Shape extentsOf(ArrayRef<Expr> variables) {
  Shape extents;
  llvm::transform(variables, std::back_inserter(extents), extentOf);
  return extents;
}

} // namespace plait
