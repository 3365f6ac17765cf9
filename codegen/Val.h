// Values in generated code, with operators, so that an emitter reads like the kernel it emits.
#pragma once

#include "support/DType.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IRBuilder.h"

namespace plait {

/// A scalar or a vector in registers. Scalars stretch to match vectors, and plain numbers take the
/// type of the other operand: `fma(x, 0.5, 1)`. Halves can be moved, selected and cast, and
/// arithmetic on them needs a cast to f32 first.
class Val {
public:
  Val() = default;
  Val(llvm::IRBuilderBase &builder, llvm::Value *value, DType dtype)
      : owner(&builder), value(value), elementType(dtype) {}
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Val(Number number) : literal(static_cast<long double>(number)) {}

  static Val constant(llvm::IRBuilderBase &builder, DType dtype, long double number);

  llvm::IRBuilderBase &builder() const { return *owner; }
  llvm::Value *ir() const { return value; }
  DType dtype() const { return elementType; }
  bool isVector() const { return value && value->getType()->isVectorTy(); }
  /// 1 for a scalar.
  int lanes() const;

  /// Another value of this one's element type.
  Val with(llvm::Value *other) const { return {*owner, other, elementType}; }
  /// This value, or if it is a plain number, that number in the element type of `typed`.
  Val like(const Val &typed) const;

private:
  llvm::IRBuilderBase *owner = nullptr;
  llvm::Value *value = nullptr;
  DType elementType = DType::Bool;
  long double literal = 0; // Holds any double and any 64-bit integer.
};

/// The type of a register that holds `lanes` elements. One lane is a scalar.
llvm::Type *registerType(llvm::LLVMContext &context, DType dtype, int lanes = 1);

// These follow C, except that signed integers wrap. A division by zero or an overlong shift is
// undefined.
Val operator+(Val a, Val b);
Val operator-(Val a, Val b);
Val operator*(Val a, Val b);
Val operator/(Val a, Val b);
Val operator%(Val a, Val b);
Val operator&(Val a, Val b);
Val operator|(Val a, Val b);
Val operator^(Val a, Val b);
Val operator<<(Val a, Val b);
Val operator>>(Val a, Val b);
Val operator-(Val a);
Val operator~(Val a);

Val operator<(Val a, Val b);
Val operator<=(Val a, Val b);
inline Val operator>(Val a, Val b) { return b < a; }
inline Val operator>=(Val a, Val b) { return b <= a; }
Val equal(Val a, Val b);
inline Val isNan(Val a) { return ~equal(a, a); }

Val select(Val condition, Val onTrue, Val onFalse);
/// NaN if either operand is.
Val min(Val a, Val b);
Val max(Val a, Val b);
Val abs(Val a);
/// `a*b + c`, rounded once.
Val fma(Val a, Val b, Val c);
/// An LLVM intrinsic whose operands and result have one type, such as `sqrt`.
Val intrinsic(llvm::Intrinsic::ID id, llvm::ArrayRef<Val> operands);

/// Converts as `plait.cast` does.
Val convert(Val a, DType dtype);
/// Halves as f32, and anything else as it is.
inline Val widen(Val a) { return convert(a, accumulatorOf(a.dtype())); }
Val bitcast(Val a, DType dtype);

/// Repeats a scalar. A vector must have that many lanes already.
Val splat(Val a, int lanes);
/// `count` lanes from `first` on.
Val sliceLanes(Val a, int first, int count);
/// Each lane as a scalar, and a vector of all the lanes of `parts`.
llvm::SmallVector<Val> splitLanes(Val a);
Val joinLanes(llvm::ArrayRef<Val> parts);
/// The vector `a`, lengthened with copies of the scalar `fill`.
Val padLanes(Val a, int lanes, Val fill);
/// Whether any lane is true.
Val any(Val mask);

} // namespace plait
