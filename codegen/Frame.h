// A function of the host program. Each takes an `abi::Call` and returns as `plait_main` does, so a
// body is called like a model: with a copy of the call that has other tensors and another arena.
#pragma once

#include "codegen/Code.h"
#include "codegen/Host.h"

namespace plait {

/// Where a tensor is: at a position in one of the call's arrays, or at an offset in the arena.
struct Home {
  size_t field;
  Expr position;
};

/// What the functions of a host program share.
struct HostProgram {
  HostProgram(const KernelTable &table, Executable &executable)
      : table(table), executable(executable) {}

  const KernelTable &table;
  Executable &executable;
  llvm::DenseMap<Value, Home> homes;
  llvm::DenseMap<mlir::StringAttr, llvm::Function *> functions;
};

/// Gives each of `symbols` its value from the array at `sizes`.
void bindSymbols(Code &code, llvm::Value *sizes, ArrayRef<std::string> symbols);

/// Addresses are i64s.
class Frame {
public:
  /// Starts a function, which is internal unless it is `plait_main`.
  Frame(llvm::Module &module, const llvm::Twine &name, HostProgram &program);

  Val addressOf(Value tensor);
  SmallVector<Val> addressesOf(mlir::ValueRange tensors);
  Val inArena(const Expr &offset);

  void launch(KernelOp kernel);
  void copy(Val to, Val from, const Expr &bytes);

  // These end the function if the run has failed.
  Val decide(Val condition);
  void call(mlir::FlatSymbolRefAttr callee, ArrayRef<Val> inputs, ArrayRef<Val> outputs, Val arena);
  /// Calls a function that goes on with this one's tensors.
  void continueIn(llvm::Function *stretch);
  void returnUnlessZero(Val verdict);

  llvm::Function *finish();

  llvm::Function *const function;
  Code code;

private:
  Val field(size_t offset);
  Buffer onStack(ArrayRef<Val> words);
  llvm::Value *callRuntime(size_t offset, SmallVector<llvm::Value *> arguments,
                           llvm::Type *result = nullptr);

  HostProgram &program;
};

/// Emits an `if`, `while` or `loop`.
void emitControl(Frame &frame, Operation *op);

} // namespace plait
