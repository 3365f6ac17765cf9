// Runs the GPU back end without a GPU. The emitters and the runtime are the real ones. Only the few
// instructions that a CPU lacks, and the driver, are replaced.
#pragma once

#include "codegen/cuda/CudaBackend.h"
#include "runtime/Backend.h"
#include "tests/gpu/Thread.h"

namespace plait::emulator {

/// Emits a shared object whose function runs one thread, as tests/gpu/Thread.h describes.
class EmulatedInstructions : public cuda::Instructions {
public:
  EmulatedInstructions(const Kernel &kernel, const Target &target);

  llvm::Value *parameter(size_t number, llvm::Type *type) override;
  Val threadId() override;
  Val blockId() override;
  llvm::Value *sharedMemory() override;
  void barrier() override;
  Val approximateExp2(Val x) override;
  Val shuffle(Val word, int mask) override;
  Val loadMatrices(llvm::Value *line, bool transpose) override;
  Val multiplyMatrices(DType halves, Val lhs, Val rhs, Val sums) override;
  void copyAsync(llvm::Value *to, llvm::Value *from, int bytes, Val readBytes) override;
  void commitCopies() override;
  void awaitCopies(int pending) override;
  std::string finish(int threads, const CodeObserver &observer) override;

private:
  llvm::Value *field(size_t offset);
  llvm::Value *read(size_t offset, llvm::Type *type);
  Val getRegisters(DType dtype, int count);
  void setRegisters(int first, Val value);
  void request(Request request, ArrayRef<llvm::Value *> operands = {});
  void checkAlignments();

  llvm::IRBuilder<> &ir;
  int64_t parameters = 0, sites = 0;
};

template <typename Instructions = EmulatedInstructions> KernelBackend kernelBackend() {
  return cuda::createKernelBackend(std::make_unique<Instructions, const Kernel &, const Target &>);
}

/// Loads an executable whose kernels came from `kernelBackend`.
std::unique_ptr<Backend> createBackend(const Executable &executable);

} // namespace plait::emulator
