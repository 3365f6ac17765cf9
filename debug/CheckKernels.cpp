// Each kernel becomes a program of its own, so that it is judged on exact operands.
#include "codegen/Codegen.h"
#include "debug/Trial.h"
#include "ir/Remarks.h"

#include <fmt/ranges.h>

namespace plait {
namespace {

using mlir::func::FuncOp;

mlir::OwningOpRef<FuncOp> wrap(KernelOp kernel) {
  mlir::OpBuilder builder(kernel.getContext());
  mlir::OwningOpRef<FuncOp> function =
      FuncOp::create(kernel.getLoc(), "alone",
                     builder.getFunctionType(kernel.getOperandTypes(), kernel.getResultTypes()));
  builder.setInsertionPointToStart(function->addEntryBlock());
  Operation *copy = builder.clone(*kernel);
  copy->setOperands(function->getArguments());
  mlir::func::ReturnOp::create(builder, kernel.getLoc(), copy->getResults());
  return function;
}

std::string showSources(KernelOp kernel) {
  constexpr size_t kMostShown = 8;
  std::vector<std::string> sources;
  for (Operation &op : kernel.getBody()->without_terminator())
    if (std::string source = describe(op.getLoc()); !llvm::is_contained(sources, source))
      sources.push_back(source);
  return fmt::format("It computes {}{}", fmt::join(ArrayRef(sources).take_front(kMostShown), ", "),
                     sources.size() > kMostShown ? " and more" : "");
}

/// `setup` has the target and the back ends of the kernel's function.
Finding checkKernel(KernelOp kernel, std::vector<Tensor> inputs, const SymbolValues &symbols,
                    const Setup &setup, const Blame &blame) {
  std::string name = kernel->getAttrOfType<mlir::StringAttr>(kCodeAttr).str();
  blame(Finding::Kind::Kernel, name);
  mlir::OwningOpRef<FuncOp> function = wrap(kernel);
  if (!symbols.empty())
    inputs.push_back(bindByArgument(*function, symbols));
  planMemory(*function, setup.target);
  const VerifyOptions &options = setup.options;
  auto model = std::make_shared<const Model>(
      emitExecutable(*function, {}, setup.target, {}, options.compile.backend),
      options.makeBackend);
  Oracle oracle([&](const Interceptor &each) { return interpret(*function, {}, inputs, each); },
                outputNames(*function), DType::F32, options.tolerance);
  auto [matches, text] = oracle.compare(runCompiled(model, inputs, options.threads, false));
  if (matches)
    return {};
  return {Finding::Symptom::WrongAnswer, Finding::Kind::Kernel, name,
          text + "\n" + showSources(kernel)};
}

} // namespace

Finding checkKernels(const Program &lowered, std::span<const Tensor> inputs, const Setup &setup,
                     const Blame &blame) {
  auto prepare = lowered.module.get().lookupSymbol<FuncOp>("prepare");
  Setup preparing{setup.target.cpuAlone(), {.tolerance = setup.options.tolerance}};
  nameKernels(lowered.main(), "");
  if (prepare)
    nameKernels(prepare, "prepare-");
  SymbolValues symbols = bindSymbols(lowered.main(), inputs);

  Finding first;
  llvm::DenseSet<Operation *> seen; // A loop's kernels are checked in its first step.
  auto check = [&](Operation *op, ArrayRef<Tensor> operands, Evaluation evaluate) {
    if (auto bind = dyn_cast<BindOp>(op))
      symbols[bind.getSymbol().str()] = operands.front().as<int64_t>().front();
    if (isa<KernelOp>(op) && !first.isFault() && seen.insert(op).second)
      first = checkKernel(cast<KernelOp>(op), operands, symbols,
                          op->getParentOp() == prepare ? preparing : setup, blame);
    return evaluate(operands);
  };
  interpretModule(*lowered.module, lowered.parameters, inputs, check);
  return first;
}

} // namespace plait
