#include "codegen/cpu/CpuKernel.h"

#include "codegen/Llvm.h"
#include "support/Target.h"

namespace plait {
namespace {

enum Parameter : uint8_t { Arguments, Begin, End, Scratch };

llvm::Function *declare(llvm::Module &module, const std::string &name) {
  llvm::Type *pointer = llvm::PointerType::get(module.getContext(), 0);
  llvm::Type *number = llvm::Type::getInt64Ty(module.getContext());
  llvm::Function *function = addFunction(module, name, {pointer, number, number, pointer});
  function->addParamAttr(Scratch, llvm::Attribute::NoAlias);
  return function;
}

} // namespace

CpuKernel::CpuKernel(llvm::Module &module, const Kernel &kernel, const Target &target)
    : function(declare(module, kernel.name)), target(target), plan(planKernel(kernel.op, target)),
      code(function),
      evaluator(
          code, kernel.op, kernel.symbols,
          [&](size_t word, llvm::Type *type) {
            Buffer words{function->getArg(Arguments), DType::I64};
            return code.builder().CreateLoad(type, code.address(words, static_cast<int64_t>(word)));
          },
          /*alignment=*/1) {}

void CpuKernel::forUnits(const Expr &units, Code::LoopBody body) {
  launch.units = units;
  Expr limit = Expr::kLargestSize;
  code.loop(code.name(argument(Begin), limit), code.name(argument(End), limit), units, body);
}

void CpuKernel::forStretches(const Expr &groups, const Expr &members, const Expr &longest,
                             StretchBody body) {
  launch.units = groups * members;
  Slot next(argument(Begin));
  code.loopWhile([&] { return next.get() < argument(End); },
                 [&] {
                   Expr unit = code.name(next.get(), launch.units);
                   Val begin = code.index(mod(unit, members));
                   Val length = min(min(code.index(members) - begin, code.index(longest)),
                                    argument(End) - next.get());
                   next.set(next.get() + length);
                   body(code.name(code.index(floorDiv(unit, members)), groups),
                        code.name(begin, members), code.name(begin + length, members + 1));
                 });
}

void CpuKernel::setCycles(const Expr &cycles) {
  // Starting a spinning thread and moving its data take about this long.
  constexpr int64_t kCyclesForThread = 2500;
  launch.threads = max(floorDiv(cycles, kCyclesForThread), 1);
}

Buffer CpuKernel::scratch(DType dtype, const Expr &count) {
  llvm::Value *start = code.address({function->getArg(Scratch), DType::U8}, launch.scratchBytes);
  launch.scratchBytes = launch.scratchBytes + roundUp(count * bytesOf(dtype), kCacheLine);
  return {start, dtype, kCacheLine};
}

Launch CpuKernel::finish() {
  code.builder().CreateRetVoid();
  return launch;
}

} // namespace plait
