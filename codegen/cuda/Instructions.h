// Everything that a kernel can do on a GPU and not on a CPU. One implementation emits PTX. The
// other, in tests/gpu, lets the same emitters' code run on an emulator.
#pragma once

#include "codegen/Code.h"
#include "codegen/Llvm.h"

namespace plait::cuda {

inline constexpr int kWarp = 32;
/// The most that one thread loads or stores at once. Tensors and shared memory are aligned to it.
inline constexpr int kVectorBytes = 16;

/// One kernel, while it is emitted. Pointers are generic, and LLVM infers their address spaces.
class Instructions {
  Unit unit;

public:
  virtual ~Instructions() = default;

  /// Word `number` of those that codegen/Evaluator.h describes.
  virtual llvm::Value *parameter(size_t number, llvm::Type *type) = 0;
  virtual Val threadId() = 0;
  virtual Val blockId() = 0;
  virtual llvm::Value *sharedMemory() = 0;
  /// Every thread of the block must reach the same barrier.
  virtual void barrier() = 0;
  /// 2 to the power of an f32, to about 2 ulp, with denormal results flushed to zero.
  virtual Val approximateExp2(Val x) = 0;

  //===--- Every thread of a warp must reach the same one of these. ---===//

  /// The u32 of the thread whose id differs from this one's in the bits of `mask`.
  virtual Val shuffle(Val word, int mask) = 0;
  /// `ldmatrix.x4`: loads four 8x8 matrices of halves from shared memory, as 4 u32 in each thread.
  /// Thread `8*m + i` points to line i of matrix m. Thread t gets elements `2*(t % 4)` and the next
  /// of line `t / 4` of each matrix, or of its transpose.
  virtual Val loadMatrices(llvm::Value *line, bool transpose) = 0;
  /// `mma.m16n8k16`: `sums` (4 f32) plus the product of `lhs` (4 u32) and `rhs` (2 u32).
  virtual Val multiplyMatrices(DType halves, Val lhs, Val rhs, Val sums) = 0;

  //===--- Copies from global to shared memory ---===//

  /// Starts to write `bytes` bytes, which is 4, 8 or 16 and aligns both addresses. Only the first
  /// `readBytes`, an i32, are read, and the rest are zeros.
  virtual void copyAsync(llvm::Value *to, llvm::Value *from, int bytes, Val readBytes) = 0;
  /// Makes a group of this thread's copies since the last group.
  virtual void commitCopies() = 0;
  /// Waits for all of this thread's groups but the `pending` latest.
  virtual void awaitCopies(int pending) = 0;

  /// Ends the kernel, whose blocks have `threads` threads. Returns a module for the driver to load.
  virtual std::string finish(int threads, const CodeObserver &observer) = 0;

  llvm::Function *const function;
  Code code;

protected:
  using Declare = llvm::function_ref<llvm::Function *(llvm::Module &)>;
  Instructions(const Kernel &kernel, const Target &target, Device device, Declare declare);

  /// Returns from the function, and compiles it.
  std::string compile(const CodeObserver &observer);
};

std::unique_ptr<Instructions> createPtx(const Kernel &kernel, const Target &target);

} // namespace plait::cuda
