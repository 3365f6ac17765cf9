#include "codegen/Host.h"

#include "codegen/Evaluator.h"
#include "codegen/Llvm.h"
#include "ir/Arena.h"
#include "ir/Program.h"
#include "runtime/Abi.h"

#include <fmt/format.h>

namespace plait {
namespace {

/// Every field of the runtime's structures is a word.
Val word(Code &code, llvm::Value *array, size_t position) {
  return code.load({array, DType::I64, 8, true}, static_cast<int64_t>(position));
}

llvm::Value *asPointer(Val word) {
  return word.builder().CreateIntToPtr(word.ir(), word.builder().getPtrTy());
}

void bindSymbols(Code &code, llvm::Value *sizes, ArrayRef<std::string> symbols) {
  for (auto [position, symbol] : llvm::enumerate(symbols))
    code.bind(Expr::symbol(symbol), word(code, sizes, position));
}

void emitPlan(llvm::Module &module, mlir::func::FuncOp source, const KernelTable &table,
              Executable &executable) {
  llvm::Type *pointer = llvm::PointerType::get(module.getContext(), 0);
  llvm::Function *function = addFunction(module, abi::kPlanName, {pointer, pointer},
                                         llvm::Type::getInt64Ty(module.getContext()));
  Code code(function);
  bindSymbols(code, function->getArg(0), executable.symbols);

  Val scratch = code.index(0);
  for (const Launch &launch : table.launches)
    scratch = max(scratch, code.index(launch.scratchBytes));
  Buffer plan{function->getArg(1), DType::I64};
  code.store(plan, abi::ArenaBytes,
             code.index(source->getAttrOfType<ExprAttr>(kArenaAttr).getValue()));
  code.store(plan, abi::ScratchBytes, scratch);
  int64_t next = abi::FirstOutputSize;
  for (mlir::Type type : source.getResultTypes())
    for (const Expr &size : cast<TensorType>(type).getShape())
      code.store(plan, next++, code.index(size));

  Val verdict = code.index(0);
  for (RequireOp require : source.getOps<RequireOp>()) {
    executable.messages.push_back(
        fmt::format("{}: {}", describe(require.getLoc()), require.getMessage().str()));
    verdict = select(equal(verdict, 0) & ~code.holds(require.getCondition()),
                     executable.messages.size(), verdict);
  }
  code.builder().CreateRet(verdict.ir());
}

/// Emits the kernel calls of one stretch of the program, as a function of the `abi::Call`.
class CallEmitter {
public:
  /// Where a tensor is: at a position in one of the call's arrays, or at an offset in the arena.
  struct Home {
    size_t field;
    Expr position;
  };
  using Homes = llvm::DenseMap<Value, Home>;

  CallEmitter(llvm::Function *function, const Homes &homes, Executable &executable)
      : code(function), call(function->getArg(0)), homes(homes), executable(executable) {
    bindSymbols(code, asPointer(field(offsetof(abi::Call, sizes))), executable.symbols);
  }

  void emitCall(KernelOp kernel, size_t number, const Launch &launch) {
    SmallVector<Val> words;
    for (Value tensor : llvm::concat<Value>(kernel->getOperands(), kernel->getResults()))
      words.push_back(addressOf(tensor));
    words.push_back(field(offsetof(abi::Call, status)));
    words.push_back(code.constant(DType::I64, executable.messages.size()));
    for (Operation *op : checkedOps(kernel))
      executable.messages.push_back(describe(op->getLoc()));
    for (const std::string &symbol : executable.symbols)
      words.push_back(code.index(Expr::symbol(symbol)));
    assert(words.size() == countParameters(kernel, executable.symbols.size()));

    auto count = static_cast<int64_t>(words.size());
    Buffer arguments = code.local(DType::I64, count);
    for (int64_t i = 0; i < count; ++i)
      code.store(arguments, i, words[i]);
    llvm::Value *units = code.index(launch.units).ir(), *threads = code.index(launch.threads).ir();
    llvm::IRBuilder<> &builder = code.builder();
    if (executable.device == Device::Cpu)
      callRuntime(offsetof(abi::Call, parallel),
                  {code.module()
                       .getOrInsertFunction(executable.kernels[number], builder.getVoidTy())
                       .getCallee(),
                   arguments.pointer, units, threads});
    else
      callRuntime(offsetof(abi::Call, launch),
                  {builder.getInt64(number), arguments.pointer, builder.getInt64(count), units,
                   threads, code.index(launch.scratchBytes).ir()});
  }

  Code code;

private:
  Val field(size_t offset) { return word(code, call, offset / 8); }

  Val addressOf(Value tensor) {
    const auto &[offset, position] = homes.at(tensor);
    if (offset == offsetof(abi::Call, arena))
      return field(offset) + code.index(position);
    return word(code, asPointer(field(offset)), position.constantTerm());
  }

  void callRuntime(size_t offset, SmallVector<llvm::Value *> arguments) {
    arguments.insert(arguments.begin(), asPointer(field(offsetof(abi::Call, runtime))));
    auto types =
        llvm::map_to_vector(arguments, [](llvm::Value *value) { return value->getType(); });
    code.builder().CreateCall(llvm::FunctionType::get(code.builder().getVoidTy(), types, false),
                              asPointer(field(offset)), arguments);
  }

  llvm::Value *call;
  const Homes &homes;
  Executable &executable;
};

CallEmitter::Homes findHomes(mlir::func::FuncOp function, ArrayRef<Value> weights) {
  CallEmitter::Homes homes;
  auto addArray = [&](mlir::ValueRange tensors, size_t field) {
    for (auto [position, tensor] : llvm::enumerate(tensors))
      homes[tensor] = {field, static_cast<int64_t>(position)};
  };
  for (KernelOp kernel : function.getOps<KernelOp>())
    for (auto [result, offset] :
         llvm::zip(kernel.getResults(), kernel->getAttrOfType<ShapeAttr>(kOffsetsAttr).getValue()))
      homes[result] = {offsetof(abi::Call, arena), offset};
  addArray(function.getArguments(), offsetof(abi::Call, inputs));
  addArray(weights, offsetof(abi::Call, weights));
  addArray(function.front().getTerminator()->getOperands(), offsetof(abi::Call, outputs));
  return homes;
}

void emitMain(llvm::Module &module, mlir::func::FuncOp source, const KernelTable &table,
              ArrayRef<Value> weights, Executable &executable) {
  // LLVM's time grows faster than a function's length.
  constexpr size_t kCallsInStretch = 32;
  llvm::Type *pointer = llvm::PointerType::get(module.getContext(), 0);
  llvm::Function *main = addFunction(module, abi::kMainName, {pointer});
  Code code(main);
  CallEmitter::Homes homes = findHomes(source, weights);
  auto kernels = llvm::to_vector(source.getOps<KernelOp>());
  for (size_t first = 0; first < kernels.size(); first += kCallsInStretch) {
    llvm::Function *stretch = addFunction(module, "stretch", {pointer});
    stretch->setLinkage(llvm::Function::InternalLinkage);
    CallEmitter calls(stretch, homes, executable);
    for (KernelOp kernel : ArrayRef(kernels).drop_front(first).take_front(kCallsInStretch)) {
      size_t number = table.numbers.at(kernel);
      calls.emitCall(kernel, number, table.launches[number]);
    }
    calls.code.builder().CreateRetVoid();
    code.builder().CreateCall(stretch, {main->getArg(0)});
  }
  code.builder().CreateRetVoid();
}

} // namespace

std::string emitHostCode(mlir::func::FuncOp function, const KernelTable &table,
                         ArrayRef<Value> weights, const Target &target, Executable &executable,
                         const CodeObserver &observer) {
  Unit unit("host", target, Device::Cpu);
  emitPlan(unit.module(), function, table, executable);
  emitMain(unit.module(), function, table, weights, executable);
  return unit.compile(observer);
}

} // namespace plait
