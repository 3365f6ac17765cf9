// The `plait` dialect. ir/Base.td and ir/Ops.td define and document it.
#pragma once

#include "ir/Expr.h"
#include "support/DType.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace plait {

using llvm::ArrayRef;
using llvm::cast;
using llvm::dyn_cast;
using llvm::isa;
using llvm::SmallVector;
using mlir::Operation;
using mlir::Value;

/// A place that an element is read from, if every condition is at least 0.
struct Source {
  Value value;
  Index index;
  std::vector<Expr> conditions;
};

template <typename Op> class Pointwise : public mlir::OpTrait::TraitBase<Op, Pointwise> {};
template <typename Op> class Costly : public mlir::OpTrait::TraitBase<Op, Costly> {};
template <typename Op> class View : public mlir::OpTrait::TraitBase<Op, View> {};
template <typename Op> class Composite : public mlir::OpTrait::TraitBase<Op, Composite> {};
template <typename Op> class Contraction : public mlir::OpTrait::TraitBase<Op, Contraction> {};
template <typename Op> class Hosted : public mlir::OpTrait::TraitBase<Op, Hosted> {};
template <typename Op> class Control : public mlir::OpTrait::TraitBase<Op, Control> {};

} // namespace plait

#include "ir/Dialect.h.inc"
#include "ir/Enums.h.inc"
#include "ir/Interfaces.h.inc"
#define GET_TYPEDEF_CLASSES
#include "ir/Types.h.inc"
#define GET_ATTRDEF_CLASSES
#include "ir/Attributes.h.inc"
#define GET_OP_CLASSES
#include "ir/Ops.h.inc"

namespace plait {

inline TensorType typeOf(Value value) { return cast<TensorType>(value.getType()); }
inline const Shape &shapeOf(Value value) { return typeOf(value).getShape(); }
inline DType dtypeOf(Value value) { return typeOf(value).getDType(); }

/// The builtin type that literals of `dtype` have, and its inverse.
mlir::Type toBuiltinType(mlir::MLIRContext *context, DType dtype);
std::optional<DType> fromBuiltinType(mlir::Type type);

/// Element i of the result is `values[order[i]]`.
template <typename Range> auto permuted(const Range &values, ArrayRef<int64_t> order) {
  std::vector<std::decay_t<decltype(values[0])>> result;
  result.reserve(order.size());
  for (int64_t axis : order)
    result.push_back(values[axis]);
  return result;
}

/// The order that undoes `order`.
std::vector<int64_t> inverted(ArrayRef<int64_t> order);

} // namespace plait
