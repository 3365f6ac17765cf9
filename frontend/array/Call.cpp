#include "frontend/array/Call.h"

#include "frontend/array/Control.h"
#include "frontend/array/GraphState.h"
#include "frontend/array/Sizes.h"
#include "ir/Control.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Support/DebugStringHelper.h"
#include "llvm/Support/SaveAndRestore.h"

#include <fmt/ranges.h>

namespace plait::array {
namespace {

using mlir::func::FuncOp;
using Weights = std::map<std::string, Array>;

Arrays joined(Arrays first, const Arrays &second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// `x` under `shape`, which it is required to have.
Array conform(Array x, DType dtype, const Shape &shape, std::string_view what) {
  if (x.dtype() != dtype || !std::ranges::equal(x.shape(), shape, std::not_fn(provablyUnequal)))
    throw Error("{} must be {}{}, not {}", what, dtype, shape, x);
  return withShape(x, shape);
}

/// Traces a program's ops again, so that they are checked and folded for their new sizes.
class Replayer {
public:
  Replayer(Graph &graph, const Program &program) : graph(graph), program(program) {}

  void replaceWeight(const std::string &key, Array x) {
    auto found = program.parameters.find(key);
    if (found == program.parameters.end())
      throw Error("the program has no weight '{}'; small ones are folded unless a model is loaded "
                  "with keepWeights",
                  key);
    const Tensor &old = found->second;
    weights.emplace(key, conform(x, old.dtype(), Shape(old.sizes().begin(), old.sizes().end()),
                                 fmt::format("the weight '{}'", key)));
  }

  Arrays runMain(Arrays inputs) {
    FuncOp main = program.main();
    if (countStates(main) > 0)
      throw Error("a program that keeps state cannot be called in a trace");
    if (inputs.size() != main.getNumArguments())
      throw Error("the program takes {} input(s), not {}", main.getNumArguments(), inputs.size());
    for (auto [name, argument, x] :
         llvm::zip_equal(inputNames(main), main.getArguments(), inputs)) {
      for (auto [size, actual] : llvm::zip(shapeOf(argument), x.shape()))
        if (const Atom *symbol = size.asAtom())
          symbols.try_emplace(symbol->name, actual);
      x = conform(x, dtypeOf(argument), bound(shapeOf(argument)),
                  fmt::format("the input '{}'", name));
    }
    return run(main, inputs);
  }

private:
  Expr bound(const Expr &size) const {
    return size.substitute([&](const Atom &symbol) {
      auto found = symbols.find(symbol.name);
      return found == symbols.end() ? std::nullopt : std::optional(found->second);
    });
  }

  Shape bound(Shape shape) const {
    for (Expr &size : shape)
      size = bound(size);
    return shape;
  }

  Arrays run(FuncOp function, const Arrays &arguments) {
    llvm::DenseMap<Value, std::optional<Array>> arrays;
    auto define = [&](mlir::ValueRange values, const Arrays &defined) {
      for (auto [value, x] : llvm::zip_equal(values, defined))
        arrays[value] = x;
    };
    auto operandsOf = [&](Operation &op) {
      Arrays operands;
      for (Value operand : op.getOperands())
        operands.push_back(*arrays.at(operand));
      return operands;
    };
    define(function.getArguments(), arguments);
    for (Operation &op : function.front().without_terminator())
      define(op.getResults(), run(&op, operandsOf(op)));
    return operandsOf(function.front().back());
  }

  Arrays run(Operation *op, const Arrays &operands) {
    graph.setLocation(describe(op->getLoc()));
    if (op->hasTrait<Control>())
      return runControl(op, operands);
    if (auto require = dyn_cast<RequireOp>(op)) {
      graph.require(bound(require.getCondition()), require.getMessage().str());
      return {};
    }
    if (auto bind = dyn_cast<BindOp>(op)) {
      symbols.insert_or_assign(bind.getSymbol().str(), sizeFrom(operands.front()));
      return {};
    }
    if (auto external = dyn_cast<CallbackOp>(op)) {
      std::vector<ArrayType> types;
      for (Value result : op->getResults())
        types.push_back({dtypeOf(result), bound(shapeOf(result))});
      return callback(graph, external.getCallee().str(), operands, types,
                      external.getConfig().str());
    }
    if (auto parameter = dyn_cast<ParameterOp>(op)) {
      std::string key = parameter.getKey().str();
      return {weights.contains(key) ? weights.at(key)
                                    : graph.constant(program.parameters.at(key), key)};
    }
    Graph::State &state = graph.internals();
    mlir::OperationState request(state.location, op->getName().getStringRef());
    request.addOperands(state.unwrap(operands));
    for (mlir::NamedAttribute attribute : op->getAttrs())
      request.addAttribute(attribute.getName().strref(), convert(attribute.getValue()));
    return state.append(request);
  }

  Arrays runControl(Operation *op, const Arrays &operands) {
    SmallVector<FuncOp, 2> callees = calleesOf(op, tables);
    auto firstInvariant = operands.end() - invariantOperands(op).size();
    auto firstSequence = operands.begin() + std::ssize(carriedOperands(op));
    auto body = [&](size_t number) -> Body {
      return [=, this, &operands](const Arrays &varying) {
        return run(callees[number], joined(varying, {firstInvariant, operands.end()}));
      };
    };
    Arrays carried(operands.begin(), firstSequence);
    if (isa<IfOp>(op))
      return cond(operands.front(), body(0), body(1));
    if (isa<WhileOp>(op))
      return whileLoop([&](const Arrays &xs) { return body(0)(xs).front(); }, body(1), carried);
    auto step = [&](const Arrays &xs, const Arrays &items) {
      Arrays results = body(0)(joined(xs, {items.begin() + 1, items.end()}));
      auto firstOutput = results.begin() + std::ssize(xs);
      return Step{{results.begin(), firstOutput}, {firstOutput, results.end()}};
    };
    // The op may have neither a carried array nor a sequence, but `scan` needs one.
    auto loop = cast<LoopOp>(op);
    Array positions = graph.emit("iota", {}, {{"size", bound(loop.getLength())}});
    Step last = scan(step, carried, joined({positions}, {firstSequence, firstInvariant}), {},
                     loop.getReverse());
    return joined(last.carried, last.outputs);
  }

  /// The program has an MLIR context of its own, and text is what two of them have in common.
  mlir::Attribute convert(mlir::Attribute attribute) {
    mlir::Builder &builder = graph.internals().builder;
    if (auto size = dyn_cast<ExprAttr>(attribute))
      return builder.getAttr<ExprAttr>(bound(size.getValue()));
    if (auto shape = dyn_cast<ShapeAttr>(attribute))
      return builder.getAttr<ShapeAttr>(bound(shape.getValue()));
    return mlir::parseAttribute(mlir::debugString(attribute), builder.getContext());
  }

  Graph &graph;
  const Program &program;
  Weights weights;
  std::map<std::string, Expr> symbols;
  mlir::SymbolTableCollection tables;
};

} // namespace

Arrays call(Graph &graph, const Program &program, const Arrays &inputs, const Weights &weights) {
  llvm::SaveAndRestore location(graph.internals().location);
  Replayer replayer(graph, program);
  for (const auto &[key, x] : weights)
    replayer.replaceWeight(key, x);
  return replayer.runMain(inputs);
}

Arrays callback(Graph &graph, const std::string &name, const Arrays &inputs,
                const std::vector<ArrayType> &results, const std::string &config) {
  Graph::State &state = graph.internals();
  SmallVector<mlir::Type> types;
  for (const auto &[dtype, shape] : results) {
    for (const Expr &size : shape)
      graph.require(size, fmt::format("the callback '{}' cannot give the shape {}", name, shape));
    types.push_back(state.builder.getType<TensorType>(shape, dtype));
  }
  if (types.empty())
    throw Error("the callback '{}' must have a result", name);
  return state.wrap(
      CallbackOp::create(state.builder, state.location, types, name, state.unwrap(inputs), config)
          .getOutputs());
}

Array weight(Graph &graph, const Tensor &tensor, const std::string &name) {
  Graph::State &state = graph.internals();
  Shape shape(tensor.sizes().begin(), tensor.sizes().end());
  return state.wrap(Value(ParameterOp::create(
      state.builder, state.location, state.addParameter(name, tensor), shape, tensor.dtype())));
}

std::optional<std::string> parameterKeyOf(Array x) {
  auto parameter = x.graph().internals().unwrap(x).getDefiningOp<ParameterOp>();
  return parameter ? std::optional(parameter.getKey().str()) : std::nullopt;
}

bool wasRead(const Graph &graph, const std::string &key) {
  return graph.internals().folder.hasRead(key);
}

} // namespace plait::array
