#include "codegen/cpu/Dot.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IntrinsicsX86.h"

namespace plait {
namespace {

namespace intrinsics = llvm::Intrinsic;

/// For an instruction set that has nothing better.
Val addOneByOne(Val sum, Val repeated, Val weights) {
  Val products = convert(repeated, DType::I32) * convert(weights, DType::I32);
  int group = products.lanes() / sum.lanes();
  for (int i = 0; i < group; ++i)
    sum = sum + products.with(sum.builder().CreateShuffleVector(
                    products.ir(), llvm::createStrideMask(i, group, sum.lanes())));
  return sum;
}

} // namespace

Val addProducts(const Target &target, Val sum, Val group, Val weights) {
  if (isFloat(sum.dtype()))
    return fma(group, weights, sum);
  llvm::IRBuilderBase &builder = sum.builder();
  llvm::Value *words = builder.CreateVectorSplat(
      sum.lanes(), builder.CreateBitCast(group.ir(), builder.getInt32Ty()));
  Val repeated = group.with(builder.CreateBitCast(words, weights.ir()->getType()));

  const IsaInfo &isa = infoOf(target.isa);
  bool isOfBytes = bytesOf(group.dtype()) == 1, isWide = isa.vectorBytes == 64;
  if (target.isa == Isa::Neon || sum.lanes() * 4 != isa.vectorBytes ||
      (isOfBytes && !isa.hasByteDot))
    return addOneByOne(sum, repeated, weights);
  if (isOfBytes)
    return sum.with(builder.CreateIntrinsic(
        isWide ? intrinsics::x86_avx512_vpdpbusd_512 : intrinsics::x86_avx512_vpdpbusd_256,
        {sum.ir(), words, builder.CreateBitCast(weights.ir(), words->getType())}));
  return sum + sum.with(builder.CreateIntrinsic(isWide ? intrinsics::x86_avx512_pmaddw_d_512
                                                       : intrinsics::x86_avx2_pmadd_wd,
                                                {repeated.ir(), weights.ir()}));
}

} // namespace plait
