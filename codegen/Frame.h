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

/// The most scratch that a kernel needs.
Val scratchBytes(Code &code, const KernelTable &table);

/// 0, or 1 + the position of the message that refuses the sizes which `owner` gives. That is a
/// function, for those that are known at its start, or a `plait.bind`.
Val checkSizes(Code &code, Operation *owner, Executable &executable);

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
  void bind(BindOp op);
  void callBack(CallbackOp op);
  void call(mlir::FlatSymbolRefAttr callee, ArrayRef<Val> inputs, ArrayRef<Val> outputs, Val arena);
  /// Calls a function that goes on with this one's tensors.
  void continueIn(llvm::Function *stretch);
  void returnUnlessZero(Val verdict);

  llvm::Function *finish();

  llvm::Function *const function;
  Code code;

private:
  Val field(size_t offset);
  void loadSymbols();
  Buffer onStack(ArrayRef<Val> words);
  llvm::Value *callField(size_t offset, ArrayRef<llvm::Value *> arguments, llvm::Type *result);
  llvm::Value *callRuntime(size_t offset, SmallVector<llvm::Value *> arguments,
                           llvm::Type *result = nullptr);
  void callService(size_t offset, SmallVector<llvm::Value *> arguments);
  void read(llvm::Value *to, Val from, int64_t bytes);

  HostProgram &program;
};

/// Emits an `if`, `while` or `loop`.
void emitControl(Frame &frame, Operation *op);

} // namespace plait
