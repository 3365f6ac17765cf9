#include "ir/reference/Interpreter.h"

#include "ir/LateSizes.h"
#include "ir/Literals.h"
#include "ir/reference/Evaluators.h"
#include "support/Error.h"
#include "support/RunNumber.h"

#include <fmt/ranges.h>
#include <numeric>

namespace plait {
namespace reference {
namespace {

class Interpreter {
public:
  Interpreter(const Parameters &parameters, Bindings bound, Interceptor interceptor = {})
      : parameters(parameters), bound(std::move(bound)), interceptor(std::move(interceptor)) {
    this->bound.symbols.try_emplace(std::string(kRunNumber), 0);
  }

  std::vector<Tensor> call(mlir::func::FuncOp function, ArrayRef<Tensor> inputs) const {
    checkRequirements(function, nullptr);
    return run(function.front(), inputs);
  }

  /// The values that `block` ends with.
  std::vector<Tensor> run(mlir::Block &block, ArrayRef<Tensor> inputs) const {
    struct Live {
      Tensor tensor;
      unsigned usesLeft;
    };
    llvm::DenseMap<Value, Live> values;
    auto define = [&](mlir::ValueRange names, ArrayRef<Tensor> tensors) {
      for (auto [name, tensor] : llvm::zip_equal(names, tensors))
        if (!name.use_empty())
          values.try_emplace(name, Live{tensor, name.getNumUses()});
    };
    auto consumeOperands = [&](Operation &op) {
      std::vector<Tensor> operands;
      for (Value name : op.getOperands()) {
        auto live = values.find(name);
        operands.push_back(live->second.tensor);
        if (--live->second.usesLeft == 0)
          values.erase(live);
      }
      return operands;
    };
    define(block.getArguments(), inputs);
    for (Operation &op : block.without_terminator()) {
      auto evaluate = [&](ArrayRef<Tensor> operands) { return run(&op, operands); };
      define(op.getResults(), interceptor ? interceptor(&op, consumeOperands(op), evaluate)
                                          : evaluate(consumeOperands(op)));
    }
    return consumeOperands(block.back());
  }

  std::vector<Tensor> run(Operation *op, ArrayRef<Tensor> operands) const {
    if (auto kernel = dyn_cast<KernelOp>(op))
      return run(*kernel.getBody(), operands);
    if (op->hasTrait<Control>())
      return evaluateControl(op, {operands, bound}, [&](auto name, ArrayRef<Tensor> inputs) {
        return call(functions.lookupNearestSymbolFrom<mlir::func::FuncOp>(op, name), inputs);
      });
    if (auto bind = dyn_cast<BindOp>(op)) {
      bindSize(bind, read<Integer>(operands.front()).front());
      return {};
    }
    try {
      return dispatch(op, operands);
    } catch (const Error &error) {
      throw Error("{}: {}", describe(op->getLoc()), error.what());
    }
  }

private:
  /// Those whose last symbol `bind` gives, or if that is null, those that need no such op.
  void checkRequirements(mlir::func::FuncOp function, BindOp bind) const {
    Binders binders(function);
    for (RequireOp op : function.getOps<RequireOp>())
      if (binders.lastFor(op.getCondition()) == bind && bound(op.getCondition()) < 0)
        throw Error("{}: {}", describe(op.getLoc()), op.getMessage().str());
  }

  void bindSize(BindOp op, Integer size) const {
    if (size < 0 || size > Expr::kLargestSize)
      throw Error("{}: {}", describe(op.getLoc()), kNotASize);
    bound.symbols[op.getSymbol().str()] = static_cast<int64_t>(size);
    checkRequirements(op->getParentOfType<mlir::func::FuncOp>(), op);
  }

  std::vector<Tensor> dispatch(Operation *op, ArrayRef<Tensor> operands) const {
    if (isa<RequireOp>(op))
      return {};
    if (auto callback = dyn_cast<CallbackOp>(op))
      throw Error("only compiled code can run the callback '{}'", callback.getCallee().str());
    if (operands.empty())
      return {evaluateSource(op)};
    if (isa<WatchOp>(op))
      return operands;
    if (isa<GradientOp>(op))
      throw Error("a gradient has to be written out by the differentiate pass before it is run");
    if (op->hasTrait<Pointwise>())
      return {evaluatePointwise(op, operands)};
    if (auto dequantize = dyn_cast<DequantizeOp>(op))
      return {evaluateDequantize(operands[0], operands[1], operands[2], dequantize.getBits())};
    if (isa<MovementOp, GatherOp, ScatterOp>(op))
      return evaluateMovement(op, {operands, bound});
    if (auto winograd = dyn_cast<WinogradOp>(op))
      return {evaluateWinograd(winograd, {operands, bound})};
    return {evaluateReduction(op, {operands, bound})};
  }

  Tensor evaluateSource(Operation *op) const {
    if (auto literal = dyn_cast<ConstantOp>(op))
      return toTensor(literal);
    if (auto parameter = dyn_cast<ParameterOp>(op))
      return lookUp(parameter);
    Tensor result(DType::I64, bound(shapeOf(op->getResult(0))));
    std::span<int64_t> numbers = result.as<int64_t>();
    std::iota(numbers.begin(), numbers.end(),
              isa<IotaOp>(op) ? 0 : bound(cast<SizeOp>(op).getValue()));
    return result;
  }

  Tensor lookUp(ParameterOp op) const {
    auto found = parameters.find(std::string_view(op.getKey()));
    if (found == parameters.end() || found->second.dtype() != op.getDtype() ||
        found->second.sizes() != bound(op.getShape()))
      throw Error("there is no weight '{}' of type {}{}", op.getKey().str(), op.getDtype(),
                  op.getShape());
    return found->second;
  }

  const Parameters &parameters;
  mutable Bindings bound;
  Interceptor interceptor;
  mutable mlir::SymbolTableCollection functions;
};

Tensor alignedCopy(const Tensor &tensor) {
  Tensor copy(tensor.dtype(), tensor.sizes());
  llvm::copy(tensor.bytes(), copy.bytes().begin());
  return copy;
}

} // namespace
} // namespace reference

SymbolValues bindSymbols(mlir::func::FuncOp function, std::span<const Tensor> inputs) {
  if (inputs.size() != function.getNumArguments())
    throw Error("the model takes {} input(s), not {}", function.getNumArguments(), inputs.size());
  std::vector<std::string> names = inputNames(function);
  auto ports = llvm::zip(names, function.getArguments(), inputs);
  SymbolValues symbols;
  for (auto [name, argument, input] : ports)
    for (auto [size, actual] : llvm::zip(shapeOf(argument), input.sizes()))
      if (const Atom *symbol = size.asAtom(); symbol && symbol->isLeaf())
        if (int64_t first = symbols.try_emplace(symbol->name, actual).first->second;
            first != actual)
          throw Error("input '{}' has {} = {}, but it is {} elsewhere", name, size, actual, first);
  for (auto [name, argument, input] : ports)
    if (const Shape &shape = shapeOf(argument); input.dtype() != dtypeOf(argument) ||
                                                input.sizes().size() != shape.size() ||
                                                input.sizes() != evaluate(shape, symbols))
      throw Error("input '{}' must be {}{}, not {}{}", name, dtypeOf(argument), shape,
                  input.dtype(), input.sizes());
  return symbols;
}

std::vector<Tensor> interpret(mlir::func::FuncOp function, const Parameters &parameters,
                              std::span<const Tensor> inputs, const Interceptor &interceptor) {
  reference::Interpreter interpreter(parameters, {bindSymbols(function, inputs)}, interceptor);
  std::vector<Tensor> outputs = interpreter.call(function, {inputs.data(), inputs.size()});
  llvm::transform(outputs, outputs.begin(), reference::alignedCopy);
  return outputs;
}

Parameters withPreparedWeights(mlir::ModuleOp module, Parameters parameters,
                               const Interceptor &interceptor) {
  if (auto prepare = module.lookupSymbol<mlir::func::FuncOp>("prepare"))
    for (auto [key, tensor] :
         llvm::zip_equal(outputNames(prepare), interpret(prepare, parameters, {}, interceptor)))
      parameters.insert_or_assign(key, tensor);
  return parameters;
}

std::vector<Tensor> interpretModule(mlir::ModuleOp module, const Parameters &parameters,
                                    std::span<const Tensor> inputs,
                                    const Interceptor &interceptor) {
  return interpret(module.lookupSymbol<mlir::func::FuncOp>("main"),
                   withPreparedWeights(module, parameters, interceptor), inputs, interceptor);
}

std::vector<Tensor> evaluate(Operation *op, std::span<const Tensor> operands,
                             const SymbolValues &symbols) {
  Parameters none;
  return reference::Interpreter(none, {symbols}).run(op, {operands.data(), operands.size()});
}

int64_t evaluate(const Expr &size, const SymbolValues &symbols) {
  return size.substitute([&](const Atom &symbol) { return Expr(symbols.at(symbol.name)); })
      .constantTerm();
}

std::vector<int64_t> evaluate(const Shape &shape, const SymbolValues &symbols) {
  std::vector<int64_t> sizes;
  for (const Expr &size : shape)
    sizes.push_back(evaluate(size, symbols));
  return sizes;
}

} // namespace plait
