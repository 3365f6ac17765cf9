// Reads the final IR that an executable carries, with the remarks of ir/Remarks.h on it.
#include "debug/explain/Description.h"

#include "debug/explain/Cost.h"
#include "debug/explain/Format.h"
#include "ir/Control.h"
#include "ir/Program.h"
#include "ir/Remarks.h"
#include "support/Error.h"

#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringSet.h"

namespace plait {
namespace {

using mlir::func::FuncOp;
using Step = Description::Step;

Program readDebugInfo(const Executable &executable) {
  Program program;
  mlir::ScopedDiagnosticHandler silence(program.context.get(), [](mlir::Diagnostic &) {});
  program.module =
      mlir::parseSourceString<mlir::ModuleOp>(executable.debugInfo, program.context.get());
  if (!program.module || !program.main())
    throw Error("this Plait cannot read the model's description; compile the model again");
  return program;
}

template <typename T> void addAll(std::vector<T> &set, const std::vector<T> &items) {
  for (const T &item : items)
    if (!llvm::is_contained(set, item))
      set.push_back(item);
}

/// Where in a kernel a value comes from.
struct Origin {
  std::vector<size_t> ops, operands;
  std::vector<std::string> sources; ///< Of the views on the way.

  void add(const Origin &other) {
    addAll(ops, other.ops);
    addAll(operands, other.operands);
    addAll(sources, other.sources);
  }
};

class Describer {
public:
  Describer(const Executable &executable, std::span<const int64_t> sizes) {
    description.device = executable.device;
    for (auto [symbol, size] : llvm::zip(executable.symbols, sizes))
      if (size != kUnbound)
        known[symbol] = size;
  }

  Description run(FuncOp main) {
    for (FuncOp function : functionsFrom(main))
      for (KernelOp kernel : function.getOps<KernelOp>())
        for (Operation &op : kernel.getBody()->without_terminator())
          if (!onlyMoves(&op))
            computing.insert_range(sourcesOf(op.getLoc()));
    for (FuncOp function : functionsFrom(main))
      addFunction(function);
    return std::move(description);
  }

private:
  Expr resolve(const Expr &size) const {
    return size.substitute([&](const Atom &atom) -> std::optional<Expr> {
      auto found = known.find(atom.name);
      return found == known.end() ? std::nullopt : std::optional(found->second);
    });
  }

  Description::Type describeType(Value value) const {
    Description::Type type{dtypeOf(value), {}};
    for (const Expr &size : shapeOf(value))
      type.shape.push_back(resolve(size));
    return type;
  }

  void addFunction(FuncOp function) {
    arguments = inputNames(function);
    for (Operation &op : function.front()) {
      if (!isa<KernelOp>(op) && !op.hasTrait<Hosted>())
        continue;
      Step step{.function = validUtf8(function.getName())};
      for (Value operand : op.getOperands())
        step.operands.push_back(describeOperand(operand));
      for (mlir::OpResult result : op.getResults()) {
        step.results.push_back({.type = describeType(result)});
        links[result] = {description.steps.size(), result.getResultNumber()};
      }
      if (auto kernel = dyn_cast<KernelOp>(op))
        describeCall(kernel, step);
      else
        describeControl(&op, step);
      description.steps.push_back(std::move(step));
    }
    for (auto [name, value] :
         llvm::zip(outputNames(function), function.front().getTerminator()->getOperands()))
      if (auto link = links.find(value); link != links.end())
        description.steps[link->second.step].results[link->second.result].name = validUtf8(name);
  }

  Description::Operand describeOperand(Value value) const {
    Description::Operand operand{.type = describeType(value)};
    if (auto link = links.find(value); link != links.end()) {
      operand.producer = link->second;
    } else if (auto argument = dyn_cast<mlir::BlockArgument>(value)) {
      operand.name = validUtf8(arguments[argument.getArgNumber()]);
    } else {
      auto parameter = value.getDefiningOp<ParameterOp>();
      operand.name = parameter ? validUtf8(parameter.getKey()) : "constant";
      operand.isWeight = true;
    }
    return operand;
  }

  void describeControl(Operation *op, Step &step) const {
    addAll(step.sources, sourcesOf(op->getLoc()));
    for (mlir::FlatSymbolRefAttr callee : calleeNames(op))
      step.callees.push_back(validUtf8(callee.getValue()));
    Description::Op &only = step.ops.emplace_back(op->getName().stripDialect().str());
    only.sources = step.sources;
    if (!step.results.empty())
      only.type = step.results.front().type;
    llvm::append_range(only.operands, llvm::seq(step.operands.size()));
    for (Description::Operand &operand : step.operands)
      if (operand.producer)
        operand.reason = kControlReason;
  }

  void describeCall(KernelOp kernel, Step &step) {
    step.kernel = numberOf(kernel);
    description.kernels[*step.kernel].steps.push_back(description.steps.size());
    const Cost &cost = costs[*step.kernel];
    auto reasons = kernel->getAttrOfType<mlir::ArrayAttr>(kBoundariesAttr);
    bool isFromFusion = reasons && reasons.size() == step.operands.size();
    for (auto [i, operand] : llvm::enumerate(step.operands)) {
      operand.bytes = resolve(cost.bytesRead[i]);
      if (operand.producer && isFromFusion)
        operand.reason = cast<mlir::StringAttr>(reasons[i]).str();
      if (operand.producer && operand.reason.empty())
        operand.reason = "a pass put this boundary in after fusion";
    }
    for (auto [result, bytes] : llvm::zip(step.results, cost.bytesWritten))
      result.bytes = resolve(bytes);
    describeBody(*kernel.getBody(), step);
  }

  void describeBody(mlir::Block &body, Step &step) const {
    llvm::DenseMap<Value, Origin> origins;
    for (mlir::BlockArgument argument : body.getArguments())
      origins[argument].operands = {argument.getArgNumber()};
    mlir::OperandRange yielded = body.getTerminator()->getOperands();
    for (Operation &op : body.without_terminator()) {
      Origin origin;
      for (Value operand : op.getOperands())
        origin.add(origins.lookup(operand));
      // Equal views and literals are merged, and keep the source of whichever came first. So a view
      // counts only if it is of a tensor, and is all that there is to its node.
      std::vector<std::string> own = sourcesOf(op.getLoc());
      bool isOfTensor = !origin.ops.empty() || !origin.operands.empty();
      if (onlyMoves(&op))
        std::erase_if(own, [&](const std::string &source) {
          return !isOfTensor || computing.contains(source);
        });
      addAll(step.sources, own);
      addAll(own, origin.sources);
      origin.sources = std::move(own);
      if (!isFree(&op) || llvm::is_contained(yielded, op.getResult(0))) {
        step.ops.push_back({op.getName().stripDialect().str(), describeType(op.getResult(0)),
                            origin.sources, origin.ops, origin.operands});
        origin = {.ops = {step.ops.size() - 1}};
      }
      for (Value result : op.getResults())
        origins[result] = origin;
    }
    for (auto [result, value] : llvm::zip(step.results, yielded))
      if (const std::vector<size_t> &ops = origins[value].ops; !ops.empty())
        result.op = ops.front();
  }

  static bool isFree(Operation *op) { return op->hasTrait<View>() || isa<ConstantOp>(op); }
  static bool onlyMoves(Operation *op) { return isFree(op) || isa<MaterializeOp>(op); }

  size_t numberOf(KernelOp kernel) {
    auto name = kernel->getAttrOfType<mlir::StringAttr>(kCodeAttr);
    auto [entry, isNew] = numbers.try_emplace(name, description.kernels.size());
    if (isNew) {
      const Cost &cost = costs.emplace_back(costOf(kernel));
      const Shape &launch = kernel->getAttrOfType<ShapeAttr>(kLaunchAttr).getValue();
      bool hasHalves = description.device == Device::Cuda;
      description.kernels.push_back(
          {.name = name.str(),
           .schedule = validUtf8(kernel->getAttrOfType<mlir::StringAttr>(kScheduleAttr)),
           .units = resolve(launch[0]),
           .threads = resolve(launch[1]),
           .scratchBytes = resolve(launch[2]),
           .flops = resolve(cost.flops),
           .arithmetic = cost.arithmetic == DType::F64 || (hasHalves && isHalf(cost.arithmetic))
                             ? cost.arithmetic
                             : DType::F32});
    }
    return entry->second;
  }

  Description description;
  llvm::StringMap<int64_t> known;
  llvm::StringSet<> computing;        // The sources of all ops that do more than move.
  std::vector<std::string> arguments; // Of the current function.
  llvm::DenseMap<Value, Description::Link> links;
  llvm::DenseMap<mlir::StringAttr, size_t> numbers; // Of kernels, by name.
  std::vector<Cost> costs;                          // By that number.
};

} // namespace

Expr Step::bytes() const {
  Expr total;
  for (const Operand &operand : operands)
    total = total + operand.bytes;
  for (const Result &result : results)
    total = total + result.bytes;
  return total;
}

Expr Step::weightBytes() const {
  Expr total;
  for (const Operand &operand : operands)
    if (operand.isWeight)
      total = total + operand.bytes;
  return total;
}

Description describeProgram(const Executable &executable, std::span<const Tensor> inputs) {
  std::vector<int64_t> sizes;
  if (!inputs.empty())
    bindSizes(executable, inputs, sizes);
  return Describer(executable, sizes).run(readDebugInfo(executable).main());
}

Description describeProgram(const Executable &executable, const NamedTensors &inputs) {
  return inputs.empty() ? describeProgram(executable)
                        : describeProgram(executable, orderInputs(executable, inputs));
}

} // namespace plait
