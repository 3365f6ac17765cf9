#include "codegen/cpu/Dot.h"

#include "llvm/IR/IntrinsicsX86.h"

namespace plait {
namespace {

namespace intrinsics = llvm::Intrinsic;

/// The element at `position` in the group that each word holds.
Val unpack(Val words, DType dtype, int position) {
  int bits = 8 * bytesOf(dtype);
  return isSigned(dtype) ? words << (32 - bits * (position + 1)) >> (32 - bits)
                         : (words >> bits * position) & ((1 << bits) - 1);
}

} // namespace

Val addProducts(const Target &target, Val sum, Val group, Val weights) {
  if (isFloat(sum.dtype()))
    return fma(group, weights, sum);
  llvm::IRBuilderBase &builder = sum.builder();
  Val word = sum.with(builder.CreateBitCast(group.ir(), builder.getInt32Ty()));
  Val words = sum.with(builder.CreateBitCast(weights.ir(), sum.ir()->getType()));
  const IsaInfo &isa = infoOf(target.isa);
  bool isOfBytes = bytesOf(group.dtype()) == 1, isWide = isa.vectorBytes == 64;
  if (target.isa == Isa::Neon || sum.lanes() * 4 != isa.vectorBytes ||
      (isOfBytes && !isa.hasByteDot)) {
    for (int i = 0; i < group.lanes(); ++i)
      sum = sum + unpack(word, group.dtype(), i) * unpack(words, weights.dtype(), i);
    return sum;
  }
  llvm::Value *repeated = splat(word, sum.lanes()).ir();
  if (isOfBytes)
    return sum.with(builder.CreateIntrinsic(isWide ? intrinsics::x86_avx512_vpdpbusd_512
                                                   : intrinsics::x86_avx512_vpdpbusd_256,
                                            {sum.ir(), repeated, words.ir()}));
  return sum + sum.with(builder.CreateIntrinsic(
                   isWide ? intrinsics::x86_avx512_pmaddw_d_512 : intrinsics::x86_avx2_pmadd_wd,
                   {builder.CreateBitCast(repeated, weights.ir()->getType()), weights.ir()}));
}

} // namespace plait
