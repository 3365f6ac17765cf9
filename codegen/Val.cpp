#include "codegen/Val.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/PatternMatch.h"

#include <cmath>

namespace plait {
namespace {

using llvm::CmpInst;
using llvm::Instruction;

/// Gives all operands one element type and one number of lanes.
void unify(llvm::MutableArrayRef<Val> operands) {
  Val typed = *llvm::find_if(operands, [](const Val &operand) { return operand.ir(); });
  int lanes = 1;
  for (Val &operand : operands) {
    operand = operand.like(typed);
    assert(operand.dtype() == typed.dtype() && "operands differ in type");
    lanes = std::max(lanes, operand.lanes());
  }
  for (Val &operand : operands)
    operand = splat(operand, lanes);
}

/// Picks the variant of an instruction for an element type.
template <typename T> T variant(DType dtype, T floats, T signedIntegers, T others) {
  assert(!isHalf(dtype) && "halves must be widened first");
  return isFloat(dtype) ? floats : isSigned(dtype) ? signedIntegers : others;
}

Val binary(Val a, Val b, Instruction::BinaryOps floats, Instruction::BinaryOps signedIntegers,
           Instruction::BinaryOps others) {
  Val x[] = {a, b};
  unify(x);
  auto opcode = variant(x[0].dtype(), floats, signedIntegers, others);
  return x[0].with(x[0].builder().CreateBinOp(opcode, x[0].ir(), x[1].ir()));
}

Val bitwise(Val a, Val b, Instruction::BinaryOps opcode) {
  return binary(a, b, opcode, opcode, opcode);
}

Val compare(Val a, Val b, CmpInst::Predicate floats, CmpInst::Predicate signedIntegers,
            CmpInst::Predicate others) {
  Val x[] = {a, b};
  unify(x);
  auto predicate = variant(x[0].dtype(), floats, signedIntegers, others);
  return {x[0].builder(), x[0].builder().CreateCmp(predicate, x[0].ir(), x[1].ir()), DType::Bool};
}

/// `a` if it `beats` b, and NaN if either is. With a constant operand that is one x86 instruction.
Val extremum(Val a, Val b, Val (*beats)(Val, Val)) {
  Val x[] = {a, b};
  unify(x);
  auto isNumber = [](const Val &v) {
    using namespace llvm::PatternMatch;
    return !isFloat(v.dtype()) || match(v.ir(), m_NonNaN());
  };
  if (isNumber(x[1]))
    std::swap(x[0], x[1]);
  Val best = select(beats(x[0], x[1]), x[0], x[1]);
  // A NaN with every bit set is the comparison's own mask, which x86 can `or` in.
  Val nan = best.with(llvm::Constant::getAllOnesValue(best.ir()->getType()));
  return isNumber(x[0]) ? best : select(isNan(x[0]), nan, best);
}

llvm::Type *typeLike(const Val &a, DType dtype) {
  return registerType(a.ir()->getContext(), dtype, a.lanes());
}

Val castWith(Instruction::CastOps opcode, Val a, DType dtype) {
  return {a.builder(), a.builder().CreateCast(opcode, a.ir(), typeLike(a, dtype)), dtype};
}

/// Rounds to the neighbour with an odd last bit, so that a second rounding is still correct.
Val roundToOddFloat(Val wide) {
  Val nearest = convert(wide, DType::F32), back = convert(nearest, DType::F64);
  Val bits = bitcast(nearest, DType::U32);
  Val truncated = bits - convert(abs(back) > abs(wide), DType::U32);
  return bitcast(select(equal(back, wide) | isNan(wide), bits, truncated | 1), DType::F32);
}

// x86 has no instructions for bf16, and LLVM would call a library for each element.
Val floatToBf16(Val a) {
  Val bits = bitcast(a, DType::U32);
  Val rounded = select(isNan(a), bits | 0x400000, bits + 0x7FFF + ((bits >> 16) & 1));
  return bitcast(convert(rounded >> 16, DType::U16), DType::BF16);
}

Val bf16ToFloat(Val a) {
  return bitcast(convert(bitcast(a, DType::U16), DType::U32) << 16, DType::F32);
}

Val toHalf(Val a, DType dtype) {
  if (!isHalf(a.dtype()) && a.dtype() != DType::F32 && bytesOf(a.dtype()) > 2)
    a = roundToOddFloat(convert(a, DType::F64));
  a = convert(a, DType::F32);
  return dtype == DType::BF16 ? floatToBf16(a) : castWith(Instruction::FPTrunc, a, dtype);
}

/// LLVM's saturating conversions take a vector apart. Its plain ones give poison out of range,
/// which does no harm in a lane that is not selected.
Val toInteger(Val a, DType dtype) {
  long double span = std::ldexp(1.0L, 8 * bytesOf(dtype));
  long double highest = (isSigned(dtype) ? span / 2 : span) - 1;
  long double lowest = isSigned(dtype) ? -span / 2 : -0.5; // With 0, LLVM would miss the maximum.
  if (isSigned(dtype))
    a = select(isNan(a), 0, a);
  a = select(a > lowest, a, lowest);
  if (bytesOf(dtype) < 4)
    return convert(castWith(Instruction::FPToSI, select(a < highest, a, highest), DType::I32),
                   dtype);
  Val whole = castWith(isSigned(dtype) ? Instruction::FPToSI : Instruction::FPToUI, a, dtype);
  return select(a < highest + 1, whole, highest);
}

} // namespace

Val Val::constant(llvm::IRBuilderBase &builder, DType dtype, long double number) {
  if (isHalf(dtype))
    return convert(constant(builder, DType::F32, number), dtype);
  llvm::Type *type = registerType(builder.getContext(), dtype);
  if (isFloat(dtype))
    return {builder, llvm::ConstantFP::get(type, static_cast<double>(number)), dtype};
  uint64_t bits = number < 0 ? static_cast<int64_t>(number) : static_cast<uint64_t>(number);
  return {builder, builder.getInt(llvm::APInt(64, bits).trunc(type->getIntegerBitWidth())), dtype};
}

int Val::lanes() const {
  if (!isVector())
    return 1;
  return static_cast<int>(llvm::cast<llvm::FixedVectorType>(value->getType())->getNumElements());
}

Val Val::like(const Val &typed) const {
  return value ? *this : constant(typed.builder(), typed.dtype(), literal);
}

llvm::Type *registerType(llvm::LLVMContext &context, DType dtype, int lanes) {
  llvm::Type *type = dtype == DType::F16   ? llvm::Type::getHalfTy(context)
                     : dtype == DType::F32 ? llvm::Type::getFloatTy(context)
                     : dtype == DType::F64 ? llvm::Type::getDoubleTy(context)
                     : dtype == DType::Bool
                         ? llvm::Type::getInt1Ty(context)
                         : llvm::Type::getIntNTy(context, 8 * bytesOf(dtype)); // bf16 too.
  return lanes == 1 ? type : llvm::FixedVectorType::get(type, lanes);
}

using enum Instruction::BinaryOps;
Val operator+(Val a, Val b) { return binary(a, b, FAdd, Add, Add); }
Val operator-(Val a, Val b) { return binary(a, b, FSub, Sub, Sub); }
Val operator*(Val a, Val b) { return binary(a, b, FMul, Mul, Mul); }
Val operator/(Val a, Val b) { return binary(a, b, FDiv, SDiv, UDiv); }
Val operator%(Val a, Val b) { return binary(a, b, FRem, SRem, URem); }
Val operator&(Val a, Val b) { return bitwise(a, b, And); }
Val operator|(Val a, Val b) { return bitwise(a, b, Or); }
Val operator^(Val a, Val b) { return bitwise(a, b, Xor); }
Val operator<<(Val a, Val b) { return bitwise(a, b, Shl); }
Val operator>>(Val a, Val b) { return binary(a, b, AShr, AShr, LShr); }
Val operator-(Val a) { return isFloat(a.dtype()) ? a.with(a.builder().CreateFNeg(a.ir())) : 0 - a; }
Val operator~(Val a) { return a.with(a.builder().CreateNot(a.ir())); }

using enum CmpInst::Predicate;
Val operator<(Val a, Val b) { return compare(a, b, FCMP_OLT, ICMP_SLT, ICMP_ULT); }
Val operator<=(Val a, Val b) { return compare(a, b, FCMP_OLE, ICMP_SLE, ICMP_ULE); }
Val equal(Val a, Val b) { return compare(a, b, FCMP_OEQ, ICMP_EQ, ICMP_EQ); }

Val select(Val condition, Val onTrue, Val onFalse) {
  Val x[] = {onTrue, onFalse};
  unify(x);
  int lanes = std::max(condition.lanes(), x[0].lanes());
  return x[0].with(condition.builder().CreateSelect(condition.ir(), splat(x[0], lanes).ir(),
                                                    splat(x[1], lanes).ir()));
}

Val min(Val a, Val b) { return extremum(a, b, operator<); }
Val max(Val a, Val b) { return extremum(a, b, operator>); }

Val abs(Val a) {
  return isFloat(a.dtype()) ? intrinsic(llvm::Intrinsic::fabs, a) : select(a < 0, -a, a);
}

Val fma(Val a, Val b, Val c) { return intrinsic(llvm::Intrinsic::fma, {a, b, c}); }

Val intrinsic(llvm::Intrinsic::ID id, llvm::ArrayRef<Val> operands) {
  llvm::SmallVector<Val, 3> x(operands);
  unify(x);
  auto arguments = llvm::map_to_vector(x, [](const Val &operand) { return operand.ir(); });
  return x[0].with(x[0].builder().CreateIntrinsic(id, {x[0].ir()->getType()}, arguments));
}

Val convert(Val a, DType dtype) {
  DType from = a.dtype();
  if (from == dtype)
    return a;
  if (isHalf(from))
    return convert(
        from == DType::BF16 ? bf16ToFloat(a) : castWith(Instruction::FPExt, a, DType::F32), dtype);
  if (isHalf(dtype))
    return toHalf(a, dtype);
  if (dtype == DType::Bool)
    return ~equal(a, 0);
  if (isFloat(from) && !isFloat(dtype))
    return toInteger(a, dtype);
  llvm::Type *type = typeLike(a, dtype);
  return castWith(llvm::CastInst::getCastOpcode(a.ir(), isSigned(from), type, isSigned(dtype)), a,
                  dtype);
}

Val bitcast(Val a, DType dtype) { return castWith(Instruction::BitCast, a, dtype); }

Val splat(Val a, int lanes) {
  if (a.lanes() == lanes)
    return a;
  assert(!a.isVector() && "vectors differ in length");
  return a.with(a.builder().CreateVectorSplat(lanes, a.ir()));
}

Val sliceLanes(Val a, int first, int count) {
  if (count == a.lanes())
    return a;
  if (count == 1)
    return a.with(a.builder().CreateExtractElement(a.ir(), first));
  return a.with(
      a.builder().CreateShuffleVector(a.ir(), llvm::createSequentialMask(first, count, 0)));
}

llvm::SmallVector<Val> splitLanes(Val a) {
  return llvm::map_to_vector(llvm::seq(a.lanes()), [&](int i) { return sliceLanes(a, i, 1); });
}

Val joinLanes(llvm::ArrayRef<Val> parts) {
  llvm::SmallVector<Val> lanes;
  for (const Val &part : parts)
    lanes.append(splitLanes(part));
  Val joined = splat(lanes.front(), static_cast<int>(lanes.size()));
  for (size_t i = 1; i < lanes.size(); ++i)
    joined = joined.with(joined.builder().CreateInsertElement(joined.ir(), lanes[i].ir(), i));
  return joined;
}

Val padLanes(Val a, int lanes, Val fill) {
  if (a.lanes() == lanes)
    return a;
  fill = fill.like(a);
  if (!a.isVector())
    return a.with(a.builder().CreateInsertElement(splat(fill, lanes).ir(), a.ir(), uint64_t{0}));
  llvm::SmallVector<int> picks = llvm::createSequentialMask(0, a.lanes(), 0);
  picks.resize(lanes, a.lanes());
  return a.with(a.builder().CreateShuffleVector(a.ir(), splat(fill, a.lanes()).ir(), picks));
}

Val any(Val mask) {
  return mask.isVector() ? mask.with(mask.builder().CreateOrReduce(mask.ir())) : mask;
}

} // namespace plait
