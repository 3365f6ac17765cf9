#include "codegen/Frame.h"

#include "codegen/Evaluator.h"
#include "codegen/Llvm.h"
#include "codegen/Signature.h"
#include "ir/Arena.h"
#include "ir/LateSizes.h"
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

Val scratchBytes(Code &code, const KernelTable &table) {
  Val most = code.index(0);
  for (const Launch &launch : table.launches)
    most = max(most, code.index(launch.scratchBytes));
  return most;
}

Frame::Frame(llvm::Module &module, const llvm::Twine &name, HostProgram &program)
    : function(declare(module, name)), code(function), program(program) {
  loadSymbols();
}

void Frame::loadSymbols() {
  std::vector<std::string> symbols = program.executable.symbols;
  for (const std::string &symbol : program.executable.symbols)
    symbols.push_back(memoryOf(symbol).asAtom()->name);
  bindSymbols(code, asPointer(field(offsetof(abi::Call, sizes))), symbols);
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

llvm::Value *Frame::callField(size_t offset, ArrayRef<llvm::Value *> arguments,
                              llvm::Type *result) {
  auto types = llvm::map_to_vector(arguments, [](llvm::Value *value) { return value->getType(); });
  return code.builder().CreateCall(llvm::FunctionType::get(result, types, false),
                                   asPointer(field(offset)), arguments);
}

llvm::Value *Frame::callRuntime(size_t offset, SmallVector<llvm::Value *> arguments,
                                llvm::Type *result) {
  arguments.insert(arguments.begin(), asPointer(field(offsetof(abi::Call, runtime))));
  return callField(offset, arguments, result ? result : code.builder().getVoidTy());
}

void Frame::callService(size_t offset, SmallVector<llvm::Value *> arguments) {
  llvm::IRBuilder<> &builder = code.builder();
  arguments.insert(arguments.begin(), function->getArg(0));
  offset += offsetof(abi::Call, services);
  returnUnlessZero({builder, callField(offset, arguments, builder.getInt64Ty()), DType::I64});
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

void Frame::read(llvm::Value *to, Val from, int64_t bytes) {
  returnUnlessZero(from.with(callRuntime(offsetof(abi::Call, read),
                                         {to, asPointer(from), code.builder().getInt64(bytes),
                                          asPointer(field(offsetof(abi::Call, status)))},
                                         code.builder().getInt64Ty())));
}

Val Frame::decide(Val condition) {
  Buffer answer = code.local(DType::Bool, 1);
  read(answer.pointer, condition, bytesOf(DType::Bool));
  return code.load(answer, 0);
}

void Frame::bind(BindOp op) {
  int64_t position = positionOf(op, program.executable);
  Buffer sizes{asPointer(field(offsetof(abi::Call, sizes))), DType::I64};
  read(code.address(sizes, position), addressOf(op.getValue()), bytesOf(DType::I64));
  loadSymbols();
  returnUnlessZero(checkSizes(code, op, program.executable));
  callService(offsetof(abi::Services, reserve),
              {code.builder().getInt64(position),
               code.index(op->getAttrOfType<ExprAttr>(kArenaAttr).getValue()).ir(),
               scratchBytes(code, program.table).ir()});
  loadSymbols();
}

void Frame::callBack(CallbackOp op) {
  std::vector<CallbackSite> &sites = program.executable.callbacks;
  sites.push_back({op.getCallee().str(), op.getConfig().str(), describePorts(op.getOperandTypes()),
                   describePorts(op.getResultTypes())});
  SmallVector<Val> tensors, sizes;
  for (Value tensor : llvm::concat<Value>(op.getInputs(), op.getOutputs())) {
    tensors.push_back(addressOf(tensor));
    for (const Expr &size : shapeOf(tensor))
      sizes.push_back(code.index(size));
  }
  read(code.local(DType::Bool, 1).pointer, inArena(0), 0); // Only to wait for the kernels.
  callService(offsetof(abi::Services, callback),
              {code.builder().getInt64(sites.size() - 1), onStack(tensors).pointer,
               onStack(sizes).pointer});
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
  loadSymbols(); // It may have bound some.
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
