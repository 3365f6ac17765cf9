#include "tests/gpu/Emulator.h"

#include "codegen/Math.h"
#include "runtime/cuda/CudaBackend.h"
#include "tests/gpu/FakeDriver.h"

#include "llvm/IR/InstIterator.h"

#include <numbers>

namespace plait::emulator {

EmulatedInstructions::EmulatedInstructions(const Kernel &kernel, const Target &target)
    : Instructions(kernel, target, Device::Cpu,
                   [&](llvm::Module &module) {
                     return addFunction(module, kernel.name,
                                        {llvm::PointerType::get(module.getContext(), 0)});
                   }),
      ir(code.builder()) {}

llvm::Value *EmulatedInstructions::field(size_t offset) {
  return ir.CreateConstGEP1_64(ir.getInt8Ty(), function->getArg(0), offset);
}

llvm::Value *EmulatedInstructions::read(size_t offset, llvm::Type *type) {
  return ir.CreateAlignedLoad(type, field(offset), llvm::Align(1));
}

Val EmulatedInstructions::getRegisters(DType dtype, int count) {
  return {ir, read(offsetof(Thread, registers), registerType(ir.getContext(), dtype, count)),
          dtype};
}

void EmulatedInstructions::setRegisters(int first, Val value) {
  ir.CreateAlignedStore(value.ir(), field(offsetof(Thread, registers) + first * sizeof(uint32_t)),
                        llvm::Align(1));
}

void EmulatedInstructions::request(Request request, ArrayRef<llvm::Value *> operands) {
  for (auto [i, operand] : llvm::enumerate(operands))
    ir.CreateStore(operand, field(offsetof(Thread, operands) + i * sizeof(uint64_t)));
  auto *type = llvm::FunctionType::get(ir.getVoidTy(),
                                       {ir.getPtrTy(), ir.getInt32Ty(), ir.getInt64Ty()}, false);
  ir.CreateCall(
      type, read(offsetof(Thread, request), ir.getPtrTy()),
      {function->getArg(0), ir.getInt32(llvm::to_underlying(request)), ir.getInt64(++sites)});
}

llvm::Value *EmulatedInstructions::parameter(size_t number, llvm::Type *type) {
  ++parameters;
  llvm::Value *words = read(offsetof(Thread, parameters), ir.getPtrTy());
  return ir.CreateLoad(type, ir.CreateConstGEP1_64(ir.getInt64Ty(), words, number));
}

Val EmulatedInstructions::threadId() {
  return {ir, read(offsetof(Thread, id), ir.getInt32Ty()), DType::I32};
}

Val EmulatedInstructions::blockId() {
  return {ir, read(offsetof(Thread, block), ir.getInt32Ty()), DType::I32};
}

llvm::Value *EmulatedInstructions::sharedMemory() {
  return read(offsetof(Thread, shared), ir.getPtrTy());
}

void EmulatedInstructions::barrier() { request(Request::Barrier); }

Val EmulatedInstructions::approximateExp2(Val x) { return math::exp(code, x * std::numbers::ln2); }

Val EmulatedInstructions::shuffle(Val word, int mask) {
  setRegisters(0, word);
  request(Request::Shuffle, {ir.getInt64(mask)});
  return getRegisters(DType::U32, 1);
}

Val EmulatedInstructions::loadMatrices(llvm::Value *line, bool transpose) {
  request(Request::LoadMatrices, {line, ir.getInt64(transpose)});
  return getRegisters(DType::U32, 4);
}

Val EmulatedInstructions::multiplyMatrices(DType halves, Val lhs, Val rhs, Val sums) {
  setRegisters(0, sums);
  setRegisters(kLhsRegister, lhs);
  setRegisters(kRhsRegister, rhs);
  request(Request::MultiplyHalves, {ir.getInt64(halves == DType::BF16)});
  return getRegisters(DType::F32, 4);
}

void EmulatedInstructions::copyAsync(llvm::Value *to, llvm::Value *from, int bytes, Val readBytes) {
  request(Request::CopyAsync, {to, from, ir.getInt64(bytes), convert(readBytes, DType::I64).ir()});
}

void EmulatedInstructions::commitCopies() { request(Request::CommitCopies); }

void EmulatedInstructions::awaitCopies(int pending) {
  request(Request::AwaitCopies, {ir.getInt64(pending)});
}

/// LLVM turns a promise of alignment into a vector instruction, which faults on a GPU if the
/// promise is false.
void EmulatedInstructions::checkAlignments() {
  auto accesses = llvm::filter_to_vector(
      llvm::make_pointer_range(llvm::instructions(*function)), [](llvm::Instruction *instruction) {
        llvm::Value *pointer = llvm::getLoadStorePointerOperand(instruction);
        return pointer && !isa<llvm::AllocaInst>(pointer) &&
               llvm::getLoadStoreAlignment(instruction).value() * 8 >
                   llvm::getLoadStoreType(instruction)->getScalarSizeInBits();
      });
  llvm::BasicBlock *last = ir.GetInsertBlock();
  ir.SetInsertPoint(&function->front().front());
  Slot strayBits(code.constant(DType::U64, 0));
  for (llvm::Instruction *access : accesses) {
    ir.SetInsertPoint(access);
    Val address(ir, ir.CreatePtrToInt(llvm::getLoadStorePointerOperand(access), ir.getInt64Ty()),
                DType::U64);
    strayBits.set(strayBits.get() | (address & (llvm::getLoadStoreAlignment(access).value() - 1)));
    llvm::setLoadStoreAlignment(access, llvm::Align(1));
  }
  ir.SetInsertPoint(last);
  ir.CreateStore(strayBits.get().ir(), field(offsetof(Thread, misalignment)));
}

std::string EmulatedInstructions::finish(int threads, const CodeObserver &observer) {
  checkAlignments();
  llvm::Constant *header =
      llvm::ConstantDataArray::get(ir.getContext(), ArrayRef<int64_t>({parameters, threads}));
  code.module().getOrInsertGlobal(kHeaderName, header->getType())->setInitializer(header);
  return linkSharedObject(compile(observer));
}

std::unique_ptr<Backend> createBackend(const Executable &executable) {
  return cuda::createBackend(executable, fakeDriver());
}

} // namespace plait::emulator
