// What is known of the elements of values while a graph is traced.
#pragma once

#include "frontend/array/Symbolic.h"
#include "ir/Program.h"

#include "llvm/ADT/StringSet.h"

namespace plait::array {

class Folder {
public:
  Folder(const Parameters &parameters, std::function<void(const Expr &)> assumeExact)
      : parameters(parameters), assumeExact(std::move(assumeExact)) {}

  /// Works out the results of a new op, if they are small and its operands are known.
  void foldIfSmall(Operation *op);

  /// Works out `value` and whatever it needs, at any size, as far as that is possible. If it
  /// depends on an argument, or else on a result of control flow, returns that instead.
  Value resolve(Value value);

  const Tensor *tensorOf(Value value) const;
  /// The elements of a small value that is known.
  std::optional<Fractions> fractionsOf(Value value) const;

  /// Whether anything that is known follows from the elements of the parameter with this key.
  bool hasRead(llvm::StringRef key) const { return readKeys.contains(key); }

  /// Replaces the uses of the small, known results of `op` with literals and `plait.size` ops.
  void replaceKnownResults(Operation *op) const;

private:
  bool isKnown(Value value) const { return tensors.contains(value) || symbolic.contains(value); }
  void fold(Operation *op);
  bool foldNumerically(Operation *op);
  void foldParameter(Operation *op);
  void foldGradient(Operation *op);
  void foldSymbolically(Operation *op);

  const Parameters &parameters;
  std::function<void(const Expr &)> assumeExact;
  llvm::DenseMap<Value, Tensor> tensors;
  llvm::DenseMap<Value, Fractions> symbolic;
  /// The floats that follow from a `watch`. A literal in their place would have no gradient.
  llvm::DenseSet<Value> variables;
  llvm::StringSet<> readKeys;
};

} // namespace plait::array
