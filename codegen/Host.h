#pragma once

#include "codegen/Backend.h"
#include "runtime/Executable.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace plait {

/// The kernels of a function, each written once.
struct KernelTable {
  std::vector<Kernel> kernels;
  std::vector<Launch> launches;
  llvm::DenseMap<Operation *, size_t> numbers; ///< Of each `plait.kernel` in `kernels`.
};

/// Emits `plait_plan` and `plait_main` as an ELF object, and adds the messages that they can report
/// to `executable`. `weights` are the values that `Call::weights` will point to.
std::string emitHostCode(mlir::func::FuncOp function, const KernelTable &table,
                         ArrayRef<Value> weights, const Target &target, Executable &executable,
                         const CodeObserver &observer);

} // namespace plait
