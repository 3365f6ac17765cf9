#include "codegen/Frame.h"

#include "codegen/Evaluator.h"
#include "codegen/Llvm.h"
#include "ir/Program.h"
#include "runtime/Abi.h"

namespace plait {
namespace {

/// Every field of the runtime's structures is a word.
constexpr size_t kWordBytes = 8;

Val word(Code &code, llvm::Value *array, size_t position) {
  return code.load({array, DType::I64, kWordBytes}, static_cast<int64_t>(position));
}

llvm::Value *asPointer(Val word) {
  return word.builder().CreateIntToPtr(word.ir(), word.builder().getPtrTy());
}

llvm::Function *declare(llvm::Module &module, const llvm::Twine &name) {
  llvm::Function *function =
      addFunction(module, name, {llvm::PointerType::get(module.getContext(), 0)},
                  llvm::Type::getInt64Ty(module.getContext()));
  if (function->getName() != abi::kMainName)
    function->setLinkage(llvm::Function::InternalLinkage);
  return function;
}

} // namespace

void bindSymbols(Code &code, llvm::Value *sizes, ArrayRef<std::string> symbols) {
  for (auto [position, symbol] : llvm::enumerate(symbols))
    code.bind(Expr::symbol(symbol), word(code, sizes, position));
}

Frame::Frame(llvm::Module &module, const llvm::Twine &name, HostProgram &program)
    : function(declare(module, name)), code(function), program(program) {
  bindSymbols(code, asPointer(field(offsetof(abi::Call, sizes))), program.executable.symbols);
}

Val Frame::field(size_t offset) { return word(code, function->getArg(0), offset / kWordBytes); }

Val Frame::addressOf(Value tensor) {
  const auto &[offset, position] = program.homes.at(tensor);
  if (offset == offsetof(abi::Call, arena))
    return inArena(position);
  return word(code, asPointer(field(offset)), position.constantTerm());
}

SmallVector<Val> Frame::addressesOf(mlir::ValueRange tensors) {
  return llvm::map_to_vector(tensors, [&](Value tensor) { return addressOf(tensor); });
}

Val Frame::inArena(const Expr &offset) {
  return field(offsetof(abi::Call, arena)) + code.index(offset);
}

Buffer Frame::onStack(ArrayRef<Val> words) {
  Buffer array = code.local(DType::I64, std::ssize(words));
  for (auto [position, value] : llvm::enumerate(words))
    code.store(array, static_cast<int64_t>(position), value);
  return array;
}

llvm::Value *Frame::callRuntime(size_t offset, SmallVector<llvm::Value *> arguments,
                                llvm::Type *result) {
  llvm::IRBuilder<> &builder = code.builder();
  arguments.insert(arguments.begin(), asPointer(field(offsetof(abi::Call, runtime))));
  auto types = llvm::map_to_vector(arguments, [](llvm::Value *value) { return value->getType(); });
  return builder.CreateCall(
      llvm::FunctionType::get(result ? result : builder.getVoidTy(), types, false),
      asPointer(field(offset)), arguments);
}

void Frame::launch(KernelOp kernel) {
  Executable &executable = program.executable;
  SmallVector<Val> words = addressesOf(kernel.getInputs());
  llvm::append_range(words, addressesOf(kernel.getOutputs()));
  words.push_back(field(offsetof(abi::Call, status)));
  words.push_back(code.constant(DType::I64, executable.messages.size()));
  for (Operation *op : checkedOps(kernel))
    executable.messages.push_back(describe(op->getLoc()));
  for (const std::string &symbol : executable.symbols)
    words.push_back(code.index(Expr::symbol(symbol)));
  assert(words.size() == countParameters(kernel, executable.symbols.size()));

  size_t number = program.table.numbers.at(kernel);
  const Launch &launch = program.table.launches[number];
  words.insert(words.begin(), code.constant(DType::I64, program.table.sites.at(kernel)));
  llvm::Value *arguments = code.address(onStack(words), 1);
  llvm::Value *units = code.index(launch.units).ir(), *threads = code.index(launch.threads).ir();
  llvm::IRBuilder<> &builder = code.builder();
  if (executable.device == Device::Cpu) {
    llvm::FunctionCallee callee =
        code.module().getOrInsertFunction(executable.kernels[number], builder.getVoidTy());
    callRuntime(offsetof(abi::Call, parallel), {callee.getCallee(), arguments, units, threads});
  } else {
    callRuntime(offsetof(abi::Call, launch),
                {builder.getInt64(number), arguments, builder.getInt64(words.size() - 1), units,
                 threads, code.index(launch.scratchBytes).ir()});
  }
}

void Frame::copy(Val to, Val from, const Expr &bytes) {
  callRuntime(offsetof(abi::Call, copy), {asPointer(to), asPointer(from), code.index(bytes).ir()});
}

Val Frame::decide(Val condition) {
  Val answer = condition.with(
      callRuntime(offsetof(abi::Call, decide),
                  {asPointer(condition), asPointer(field(offsetof(abi::Call, status)))},
                  code.builder().getInt64Ty()));
  static_assert(abi::kStopped < 0);
  returnUnlessZero(min(answer, 0));
  return answer > 0;
}

void Frame::call(mlir::FlatSymbolRefAttr callee, ArrayRef<Val> inputs, ArrayRef<Val> outputs,
                 Val arena) {
  llvm::IRBuilder<> &builder = code.builder();
  auto list = [&](ArrayRef<Val> addresses) {
    return arena.with(builder.CreatePtrToInt(onStack(addresses).pointer, builder.getInt64Ty()));
  };
  SmallVector<Val> words;
  for (size_t offset = 0; offset < sizeof(abi::Call); offset += kWordBytes)
    words.push_back(field(offset));
  words[offsetof(abi::Call, inputs) / kWordBytes] = list(inputs);
  words[offsetof(abi::Call, outputs) / kWordBytes] = list(outputs);
  words[offsetof(abi::Call, arena) / kWordBytes] = arena;
  returnUnlessZero(arena.with(
      builder.CreateCall(program.functions.at(callee.getAttr()), {onStack(words).pointer})));
}

void Frame::continueIn(llvm::Function *stretch) {
  llvm::IRBuilder<> &builder = code.builder();
  returnUnlessZero({builder, builder.CreateCall(stretch, {function->getArg(0)}), DType::I64});
}

void Frame::returnUnlessZero(Val verdict) {
  llvm::IRBuilder<> &builder = code.builder();
  auto *next = llvm::BasicBlock::Create(builder.getContext(), "", function);
  auto *exit = llvm::BasicBlock::Create(builder.getContext(), "", function);
  builder.CreateCondBr(equal(verdict, 0).ir(), next, exit);
  llvm::IRBuilder<>(exit).CreateRet(verdict.ir());
  builder.SetInsertPoint(next);
}

llvm::Function *Frame::finish() {
  code.builder().CreateRet(code.builder().getInt64(0));
  return function;
}

} // namespace plait
