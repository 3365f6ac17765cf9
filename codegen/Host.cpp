#include "codegen/Host.h"

#include "codegen/Frame.h"
#include "codegen/Llvm.h"
#include "ir/Arena.h"
#include "ir/Control.h"
#include "runtime/Abi.h"

namespace plait {
namespace {

using mlir::func::FuncOp;

void emitPlan(llvm::Module &module, FuncOp source, const KernelTable &table,
              Executable &executable) {
  llvm::Type *pointer = llvm::PointerType::get(module.getContext(), 0);
  llvm::Function *function = addFunction(module, abi::kPlanName, {pointer, pointer},
                                         llvm::Type::getInt64Ty(module.getContext()));
  Code code(function);
  bindSymbols(code, function->getArg(0), executable.symbols);

  Buffer plan{function->getArg(1), DType::I64};
  code.store(plan, abi::ArenaBytes,
             code.index(source->getAttrOfType<ExprAttr>(kArenaAttr).getValue()));
  code.store(plan, abi::ScratchBytes, scratchBytes(code, table));
  int64_t next = abi::FirstOutputSize;
  for (mlir::Type type : source.getResultTypes())
    for (const Expr &size : cast<TensorType>(type).getShape())
      code.store(plan, next++, code.index(size));

  code.builder().CreateRet(checkSizes(code, source, executable).ir());
}

/// The kernels and the ops of the host in a function.
SmallVector<Operation *> stepsOf(FuncOp function) {
  return llvm::filter_to_vector(llvm::make_pointer_range(function.front()),
                                [](Operation *op) { return op->hasAttr(kOffsetsAttr); });
}

void findHomes(FuncOp function, llvm::DenseMap<Value, Home> &homes) {
  auto addArray = [&](mlir::ValueRange tensors, size_t field) {
    for (auto [position, tensor] : llvm::enumerate(tensors))
      homes[tensor] = {field, static_cast<int64_t>(position)};
  };
  for (Operation *op : stepsOf(function))
    for (auto [result, offset] :
         llvm::zip(op->getResults(), op->getAttrOfType<ShapeAttr>(kOffsetsAttr).getValue()))
      homes[result] = {offsetof(abi::Call, arena), offset};
  addArray(function.getArguments(), offsetof(abi::Call, inputs));
  addArray(function.front().getTerminator()->getOperands(), offsetof(abi::Call, outputs));
}

void emitSteps(Frame &frame, ArrayRef<Operation *> steps) {
  for (Operation *op : steps) {
    if (auto kernel = dyn_cast<KernelOp>(op))
      frame.launch(kernel);
    else if (auto bind = dyn_cast<BindOp>(op))
      frame.bind(bind);
    else if (auto callback = dyn_cast<CallbackOp>(op))
      frame.callBack(callback);
    else
      emitControl(frame, op);
  }
}

/// The functions that `source` calls must have been emitted.
llvm::Function *emitFunction(llvm::Module &module, FuncOp source, HostProgram &program) {
  // LLVM's time grows faster than a function's length.
  constexpr size_t kStepsInStretch = 32;
  findHomes(source, program.homes);
  Frame frame(module, source.isPrivate() ? "body" : abi::kMainName, program);
  if (source.isPrivate())
    frame.returnUnlessZero(checkSizes(frame.code, source, program.executable));
  SmallVector<Operation *> all = stepsOf(source);
  ArrayRef<Operation *> steps = all;
  for (; steps.size() > kStepsInStretch; steps = steps.drop_front(kStepsInStretch)) {
    Frame stretch(module, "stretch", program);
    emitSteps(stretch, steps.take_front(kStepsInStretch));
    frame.continueIn(stretch.finish());
  }
  emitSteps(frame, steps);
  return frame.finish();
}

} // namespace

std::string emitHostCode(FuncOp function, const KernelTable &table, const WeightNumbers &weights,
                         const Target &target, Executable &executable,
                         const CodeObserver &observer) {
  Unit unit("host", target, Device::Cpu);
  emitPlan(unit.module(), function, table, executable);
  HostProgram program(table, executable);
  for (auto [weight, number] : weights)
    program.homes[weight] = {offsetof(abi::Call, weights), static_cast<int64_t>(number)};
  for (FuncOp each : functionsFrom(function)) {
    llvm::Function *emitted = emitFunction(unit.module(), each, program);
    program.functions[each.getSymNameAttr()] = emitted;
  }
  return unit.compile(observer);
}

} // namespace plait
