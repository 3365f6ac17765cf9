#include "codegen/Codegen.h"

#include "codegen/Host.h"
#include "codegen/Llvm.h"
#include "codegen/Signature.h"
#include "codegen/cpu/CpuBackend.h"
#include "codegen/cuda/CudaBackend.h"
#include "ir/Arena.h"
#include "ir/Control.h"
#include "ir/KernelPlan.h"
#include "ir/Literals.h"
#include "ir/Remarks.h"
#include "ir/Ties.h"
#include "support/Error.h"

#include "mlir/Bytecode/BytecodeWriter.h"

#include <unordered_map>

namespace plait {
namespace {

using Equivalence = mlir::OperationEquivalence;

/// A name that says what a kernel does, for dumps and profilers.
std::string nameOf(KernelOp kernel, size_t number) {
  Operation *chief = kernel.getBody()->getTerminator()->getOperand(0).getDefiningOp();
  for (Operation &op : *kernel.getBody())
    if (isHero(&op) || (isa<ReduceOp>(op) && !isHero(chief)))
      chief = &op;
  return fmt::format("k{}_{}", number, chief->getName().stripDialect().str());
}

KernelTable findDistinctKernels(ArrayRef<mlir::func::FuncOp> functions,
                                ArrayRef<std::string> symbols) {
  std::vector<KernelOp> kernels;
  for (mlir::func::FuncOp each : functions)
    llvm::append_range(kernels, each.getOps<KernelOp>());
  KernelTable table;
  std::unordered_map<size_t, std::vector<size_t>> byHash;
  for (KernelOp kernel : kernels) {
    llvm::hash_code hash = 0;
    for (Operation &op : *kernel.getBody())
      hash = llvm::hash_combine(hash, Equivalence::computeHash(&op, Equivalence::ignoreHashValue,
                                                               Equivalence::ignoreHashValue,
                                                               Equivalence::IgnoreLocations));
    std::vector<size_t> &candidates = byHash[hash];
    auto same = llvm::find_if(candidates, [&](size_t number) {
      KernelOp other = table.kernels[number].op;
      return overwrittenOperands(kernel) == overwrittenOperands(other) &&
             Equivalence::isRegionEquivalentTo(&kernel.getRegion(), &other.getRegion(),
                                               Equivalence::IgnoreLocations);
    });
    if (same == candidates.end()) {
      same = candidates.insert(same, table.kernels.size());
      table.kernels.push_back({nameOf(kernel, *same), kernel, symbols});
    }
    table.numbers[kernel] = *same;
    table.sites.try_emplace(kernel, table.sites.size());
  }
  return table;
}

void noteSchedules(const KernelTable &table) {
  for (auto [op, number] : table.numbers) {
    mlir::Builder builder(op);
    const auto &[units, threads, scratchBytes, schedule] = table.launches[number];
    op->setAttr(kCodeAttr, builder.getStringAttr(table.kernels[number].name));
    op->setAttr(kScheduleAttr, builder.getStringAttr(schedule));
    op->setAttr(kLaunchAttr, builder.getAttr<ShapeAttr>(Shape{units, threads, scratchBytes}));
  }
}

std::string bytecodeOf(Operation *module) {
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  std::ignore = mlir::writeBytecodeToFile(module, stream); // Only a choice of version can fail.
  return bytes;
}

KernelBackend backendOf(const Target &target) {
  return target.device == Device::Cuda ? cuda::createKernelBackend() : emitCpuKernels;
}

Tensor elementsOf(ParameterOp op, const Parameters &parameters) {
  auto found = parameters.find(std::string_view(op.getKey()));
  if (found == parameters.end())
    throw Error("{}: there are no weights for the parameter '{}'", describe(op.getLoc()),
                op.getKey().str());
  return found->second;
}

/// Lists the constants and parameters of `functions` as weights, each once.
WeightNumbers collectWeights(ArrayRef<mlir::func::FuncOp> functions, const Parameters &parameters,
                             Executable &executable) {
  std::vector<Tensor> &weights = executable.weights;
  WeightNumbers numbers;
  llvm::DenseMap<mlir::Attribute, size_t> byAttributes;
  for (mlir::func::FuncOp function : functions)
    for (Operation &op : function.front()) {
      if (!isa<ParameterOp, ConstantOp>(op))
        continue;
      auto [entry, isNew] = byAttributes.try_emplace(op.getAttrDictionary(), weights.size());
      if (isNew) {
        auto parameter = dyn_cast<ParameterOp>(op);
        weights.push_back(parameter ? elementsOf(parameter, parameters)
                                    : toTensor(cast<ConstantOp>(op)));
        executable.weightNames.emplace_back(parameter ? parameter.getKey() : "");
      }
      numbers[op.getResult(0)] = entry->second;
    }
  return numbers;
}

} // namespace

void nameKernels(mlir::func::FuncOp function, const std::string &prefix) {
  KernelTable table = findDistinctKernels(functionsFrom(function), {});
  for (auto [op, number] : table.numbers)
    op->setAttr(kCodeAttr,
                mlir::StringAttr::get(op->getContext(), prefix + table.kernels[number].name));
}

Executable emitExecutable(mlir::func::FuncOp function, const Parameters &parameters,
                          const Target &target, const CodeObserver &observer,
                          const KernelBackend &backend,
                          const std::function<void(std::string_view step)> &progress) {
  progress("generate code with LLVM");
  Executable executable = describeSignature(function);
  addLateSizes(function, executable);
  executable.device = target.device;
  executable.isa = target.isa;
  executable.computeCapability = target.computeCapability;
  executable.arenaBytes =
      function->getAttrOfType<ExprAttr>(kArenaAttr).getValue().constant().value_or(-1);

  std::vector<mlir::func::FuncOp> functions = functionsFrom(function);
  WeightNumbers weights = collectWeights(functions, parameters, executable);
  KernelTable table = findDistinctKernels(functions, executable.symbols);
  executable.launchCount = static_cast<int64_t>(table.numbers.size());
  for (const Kernel &kernel : table.kernels)
    executable.kernels.push_back(kernel.name);
  KernelCode code = (backend ? backend : backendOf(target))(table.kernels, target, observer);
  table.launches = std::move(code.launches);
  noteSchedules(table);
  if (function.getName() == "main")
    executable.debugInfo = bytecodeOf(function->getParentOp());
  executable.deviceCode = std::move(code.deviceCode);

  code.objects.push_back(emitHostCode(function, table, weights, target, executable, observer));
  progress("link");
  executable.hostCode = linkSharedObject(code.objects);
  return executable;
}

} // namespace plait
