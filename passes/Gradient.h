// What the files of the differentiate pass share.
#pragma once

#include "passes/Formula.h"

#include "mlir/IR/SymbolTable.h"

namespace plait::differentiation {

/// Null stands for zeros, so that they are never computed with.
using Cotangents = SmallVector<Value>;
using ValueSet = llvm::DenseSet<Value>;

/// Where the backward graph is written.
struct Builder : mlir::ImplicitLocOpBuilder {
  Builder(mlir::SymbolTable &functions, mlir::Location loc, Operation *before)
      : ImplicitLocOpBuilder(loc, before), functions(functions) {}

  /// `cotangent`, or zeros of the type of `primal` if it is null.
  Value orZeros(Value cotangent, Value primal);

  mlir::SymbolTable &functions;
};

/// The cotangents of `variables`, given those of `outputs`. All lie before the insertion point.
Cotangents pullBack(Builder &builder, mlir::ValueRange outputs, ArrayRef<Value> cotangents,
                    mlir::ValueRange variables);

/// Whether a gradient may pass between the operands of `op` and its float results.
bool passesGradients(Operation &op);

/// Adds to `active` the floats that `ops` compute from it.
void spreadForward(llvm::iterator_range<mlir::Block::iterator> ops, ValueSet &active);

/// The step backward over one op, at least one of whose results has a cotangent.
struct Step {
  Formula x(unsigned number = 0) const { return {builder, op->getOperand(number)}; }
  Formula y() const { return {builder, op->getResult(0)}; }
  Formula g() const { return {builder, cotangents.front()}; }

  Builder &builder;
  Operation *op;
  Cotangents cotangents;
  /// The values that depend on a variable.
  const ValueSet &active;
};

/// Gives the cotangents of an op's first operands. Each is then cast and reshaped to its operand's
/// type. Those of operands that are not active are dropped, with the ops that only they need.
using Rule = Cotangents(const Step &);

/// Null if the op has no rule.
Rule *findRule(llvm::StringRef opName);

// The rules that are too long for the table.
Rule backPermute, backBroadcast, backSlice, backPad, backUnfold, backConcat, backSplit, backGather;
Rule backReduce, backScan, backScatter;
Rule backMatmul, backConv, backAttention, backSoftmax, backNorm;
Rule backIf, backLoop, backWhile;

} // namespace plait::differentiation
