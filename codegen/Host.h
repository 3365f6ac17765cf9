#pragma once

#include "codegen/Backend.h"
#include "runtime/Executable.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace plait {

/// The kernels of a program, each written once.
struct KernelTable {
  std::vector<Kernel> kernels;
  std::vector<Launch> launches;
  llvm::DenseMap<Operation *, size_t> numbers; ///< Of each `plait.kernel` in `kernels`.
  llvm::DenseMap<Operation *, size_t> sites;   ///< Of each `plait.kernel`. See `abi::siteOf`.
};

/// The position of each constant and parameter in `abi::Call::weights`.
using WeightNumbers = llvm::DenseMap<Value, size_t>;

/// Emits `plait_plan` and `plait_main` as an ELF object, and adds the messages that they can report
/// to `executable`.
std::string emitHostCode(mlir::func::FuncOp function, const KernelTable &table,
                         const WeightNumbers &weights, const Target &target, Executable &executable,
                         const CodeObserver &observer);

} // namespace plait
