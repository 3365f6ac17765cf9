// The frame of an `abi::CpuKernel`, and the emitters that fill it.
#pragma once

#include "codegen/Backend.h"
#include "codegen/Evaluator.h"

namespace plait {

class CpuKernel {
  llvm::Function *function;

public:
  CpuKernel(llvm::Module &module, const Kernel &kernel, const Target &target);

  /// Divides the kernel into `units`, and runs `body` on each of those that a call is given.
  void forUnits(const Expr &units, Code::LoopBody body);

  /// Divides the kernel into `groups` of `members` units. Runs `body` on each stretch of at most
  /// `longest` members of one group that a call is given, so that they can share work.
  using StretchBody =
      llvm::function_ref<void(const Expr &group, const Expr &begin, const Expr &end)>;
  void forStretches(const Expr &groups, const Expr &members, const Expr &longest, StretchBody body);

  /// Says about how many cycles the whole kernel takes on one core.
  void setCycles(const Expr &cycles);

  /// Memory of the calling thread's own. `count` may depend on the model's symbols only.
  Buffer scratch(DType dtype, const Expr &count);

  /// The number of f32 lanes in a register.
  int nativeLanes() const { return target.vectorBytes / 4; }

  Launch finish();

  const Target &target;
  const KernelPlan plan;
  Code code;
  Evaluator evaluator;
  Launch launch; ///< Each emitter describes its schedule here.

private:
  Val argument(unsigned number) { return {code.builder(), function->getArg(number), DType::I64}; }
};

/// Maps, reductions, scans and scatters.
void emitRows(CpuKernel &kernel);
void emitMatmul(CpuKernel &kernel, MatmulOp op);
void emitWinograd(CpuKernel &kernel, WinogradOp op);
void emitAttention(CpuKernel &kernel, AttentionOp op);

} // namespace plait
