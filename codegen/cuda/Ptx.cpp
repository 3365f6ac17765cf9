#include "codegen/Evaluator.h"
#include "codegen/cuda/Instructions.h"
#include "ir/Ties.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

#include <fmt/format.h>

namespace plait::cuda {
namespace {

enum AddressSpace : uint8_t { Global = 1, Shared = 3 };

llvm::Function *declareKernel(llvm::Module &module, const Kernel &kernel) {
  KernelOp op = kernel.op;
  llvm::LLVMContext &context = module.getContext();
  SmallVector<llvm::Type *> types(op.getNumOperands() + op.getNumResults() + 1,
                                  llvm::PointerType::get(context, 0));
  types.resize(countParameters(op, kernel.symbols.size()), llvm::Type::getInt64Ty(context));
  llvm::Function *function = addFunction(module, kernel.name, types);
  function->setCallingConv(llvm::CallingConv::PTX_Kernel);
  function->setConvergent();
  for (unsigned operand = 0; operand < op.getNumOperands(); ++operand) {
    if (llvm::is_contained(overwrittenOperands(op), operand))
      continue;
    function->addParamAttr(operand, llvm::Attribute::NoAlias);
    function->addParamAttr(operand, llvm::Attribute::ReadOnly);
  }
  return function;
}

class Ptx : public Instructions {
public:
  Ptx(const Kernel &kernel, const Target &target)
      : Instructions(kernel, target, Device::Cuda,
                     [&](llvm::Module &module) { return declareKernel(module, kernel); }),
        ir(code.builder()) {}

  llvm::Value *parameter(size_t number, llvm::Type *) override { return function->getArg(number); }
  Val threadId() override { return special(llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x); }
  Val blockId() override { return special(llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x); }

  llvm::Value *sharedMemory() override {
    if (!shared) {
      shared = new llvm::GlobalVariable(code.module(), llvm::ArrayType::get(ir.getInt8Ty(), 0),
                                        false, llvm::GlobalValue::ExternalLinkage, nullptr,
                                        "shared_memory", nullptr, {}, Shared);
      shared->setAlignment(llvm::Align(kVectorBytes));
    }
    return ir.CreateAddrSpaceCast(shared, ir.getPtrTy());
  }

  void barrier() override {
    ir.CreateIntrinsic(llvm::Intrinsic::nvvm_barrier_cta_sync_aligned_all, {ir.getInt32(0)});
  }

  Val approximateExp2(Val x) override {
    return x.with(ir.CreateIntrinsic(llvm::Intrinsic::nvvm_ex2_approx_ftz_f, {x.ir()}));
  }

  Val shuffle(Val word, int mask) override {
    return word.with(ir.CreateIntrinsic(
        llvm::Intrinsic::nvvm_shfl_sync_bfly_i32,
        {ir.getInt32(~0U), word.ir(), ir.getInt32(mask), ir.getInt32(kWarp - 1)}));
  }

  Val loadMatrices(llvm::Value *line, bool transpose) override {
    return assembleFour(fmt::format("ldmatrix.sync.aligned.m8n8.x4{}.shared.b16 "
                                    "{{$0, $1, $2, $3}}, [$4];",
                                    transpose ? ".trans" : ""),
                        "=r,=r,=r,=r,r,~{memory}", DType::U32, {addressIn(Shared, line)});
  }

  Val multiplyMatrices(DType halves, Val lhs, Val rhs, Val sums) override {
    SmallVector<llvm::Value *> operands;
    for (Val fragment : {lhs, rhs, sums})
      for (Val element : splitLanes(fragment))
        operands.push_back(element.ir());
    return assembleFour(fmt::format("mma.sync.aligned.m16n8k16.row.col.f32.{0}.{0}.f32 "
                                    "{{$0, $1, $2, $3}}, {{$4, $5, $6, $7}}, {{$8, $9}}, "
                                    "{{$10, $11, $12, $13}};",
                                    halves),
                        "=f,=f,=f,=f,r,r,r,r,r,r,f,f,f,f", DType::F32, operands);
  }

  void copyAsync(llvm::Value *to, llvm::Value *from, int bytes, Val readBytes) override {
    // Only whole vectors may bypass L1.
    assemble(fmt::format("cp.async.{}.shared.global [$0], [$1], {}, $2;",
                         bytes == kVectorBytes ? "cg" : "ca", bytes),
             "r,l,r,~{memory}", ir.getVoidTy(),
             {addressIn(Shared, to), addressIn(Global, from), readBytes.ir()});
  }

  void commitCopies() override {
    assemble("cp.async.commit_group;", "~{memory}", ir.getVoidTy(), {});
  }

  void awaitCopies(int pending) override {
    assemble(fmt::format("cp.async.wait_group {};", pending), "~{memory}", ir.getVoidTy(), {});
  }

  std::string finish(int threads, const CodeObserver &observer) override {
    function->addFnAttr("nvvm.reqntid", std::to_string(threads));
    function->addFnAttr("nvvm.minctasm", "1"); // Or ptxas may spill to fit more blocks.
    return compile(observer);
  }

private:
  Val special(llvm::Intrinsic::ID id) { return {ir, ir.CreateIntrinsic(id, {}), DType::I32}; }

  llvm::Value *addressIn(AddressSpace space, llvm::Value *pointer) {
    return ir.CreatePtrToInt(ir.CreateAddrSpaceCast(pointer, ir.getPtrTy(space)),
                             space == Shared ? ir.getInt32Ty() : ir.getInt64Ty());
  }

  /// LLVM has intrinsics for matrices, but they are not convergent, so it may sink them into
  /// branches that only a part of the warp takes.
  llvm::Value *assemble(const std::string &text, llvm::StringRef constraints, llvm::Type *result,
                        ArrayRef<llvm::Value *> operands) {
    auto types = llvm::map_to_vector(operands, [](llvm::Value *value) { return value->getType(); });
    auto *type = llvm::FunctionType::get(result, types, false);
    llvm::CallInst *call = ir.CreateCall(
        llvm::InlineAsm::get(type, text, constraints, /*hasSideEffects=*/true), operands);
    call->setConvergent();
    return call;
  }

  /// An instruction with four results, which become a vector.
  Val assembleFour(const std::string &text, llvm::StringRef constraints, DType dtype,
                   ArrayRef<llvm::Value *> operands) {
    llvm::Type *type = registerType(ir.getContext(), dtype);
    llvm::Value *results =
        assemble(text, constraints, llvm::StructType::get(type, type, type, type), operands);
    return joinLanes(llvm::map_to_vector(llvm::seq(4U), [&](unsigned i) {
      return Val(ir, ir.CreateExtractValue(results, i), dtype);
    }));
  }

  llvm::IRBuilder<> &ir;
  llvm::GlobalVariable *shared = nullptr;
};

} // namespace

std::unique_ptr<Instructions> createPtx(const Kernel &kernel, const Target &target) {
  return std::make_unique<Ptx>(kernel, target);
}

} // namespace plait::cuda
