// Single elements of values, at indices that are made of loop variables.
#pragma once

#include "ir/Dialect.h"

namespace plait {

/// One element of a value.
struct Element {
  Value value;
  Index index;

  Expr offset() const { return linearize(index, shapeOf(value)); }
  bool operator==(const Element &other) const {
    return value == other.value && index == other.index;
  }
};

struct ElementHash {
  size_t operator()(const Element &element) const {
    return llvm::hash_combine(element.value, hash_value(element.index));
  }
};

/// `op.getSources`, less the sources and conditions that the index decides.
std::vector<Source> possibleSources(const Element &element);

/// The index into a gather's or scatter's index tensors, given one into its result or updates.
Index indexOfIndices(const Index &index, int64_t axis, mlir::ValueRange indices);
/// The index into its input, given the coordinates that the index tensors hold there.
Index indexThrough(const Index &index, int64_t axis, mlir::ValueRange indices, const Index &picked);

/// A variable for each size, named `prefix` and its axis.
Index variablesOver(ArrayRef<Expr> sizes, std::string_view prefix);
/// The number of values that a variable takes, and 1 for a constant.
Expr extentOf(const Expr &variable);
Shape extentsOf(ArrayRef<Expr> variables);

} // namespace plait
