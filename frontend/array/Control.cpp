#include "frontend/array/Control.h"

#include "frontend/array/GraphState.h"
#include "frontend/array/Sizes.h"
#include "ir/Control.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SetVector.h"

#include <fmt/ranges.h>

namespace plait::array {
namespace {

using mlir::func::FuncOp;
using Types = SmallVector<mlir::Type>;

/// Traces the functions of one control flow op. Each takes, after its own arguments, all the values
/// that any of them uses from outside.
class Tracer {
public:
  explicit Tracer(Graph &graph) : state(graph.internals()), location(state.location) {}

  FuncOp trace(std::string_view role, mlir::TypeRange types, const Body &body) {
    FuncOp function = declare(role, types);
    mlir::Block &main = state.main.front();
    Operation *last = main.empty() ? nullptr : &main.back();
    SmallVector<Value> results;
    state.scopes.push_back({&function.front(), {}});
    auto finish = llvm::make_scope_exit([&] {
      state.scopes.pop_back();
      state.location = location;
      outline(function, last ? std::next(last->getIterator()) : main.begin(), results);
    });
    results = state.unwrap(body(state.wrap(function.getArguments())));
    for (Value result : results)
      for (const auto &[count, symbol] : state.scopes.back().sizes)
        if (llvm::any_of(shapeOf(result), [&](const Expr &size) { return size.dependsOn(symbol); }))
          throw Error("a branch or loop cannot return {}, whose size it has itself taken from data",
                      state.wrap(result));
    return function;
  }

  /// Appends the op, whose operands are to end with `captured()`.
  template <typename Op, typename... Args> Arrays emit(mlir::TypeRange types, Args &&...args) {
    if (types.empty())
      return {};
    return state.wrap(
        Op::create(state.builder, location, types, std::forward<Args>(args)...).getOutputs());
  }

  ArrayRef<Value> captured() const { return outside.getArrayRef(); }

  Graph::State &state;

private:
  FuncOp declare(std::string_view role, mlir::TypeRange types) {
    auto builder = mlir::OpBuilder::atBlockEnd(state.program.module->getBody());
    auto function = FuncOp::create(builder, location, fmt::format("{}{}", role, state.bodyCount++),
                                   builder.getFunctionType(types, {}));
    function.setPrivate();
    function.addEntryBlock();
    return function;
  }

  /// Moves the ops from `first` on into `function`. Constants stay, and so remain usable.
  void outline(FuncOp function, mlir::Block::iterator first, mlir::ValueRange results) {
    mlir::Block &block = function.front();
    for (Operation &op :
         llvm::make_early_inc_range(llvm::make_range(first, state.main.front().end())))
      if (!isa<ConstantOp, ParameterOp>(op))
        op.moveBefore(&block, block.end());
    auto builder = mlir::OpBuilder::atBlockEnd(&block);
    mlir::func::ReturnOp::create(builder, location, results);

    functions.push_back(function);
    for (Value value : outside)
      block.addArgument(value.getType(), value.getLoc());
    isolate(block);
    for (FuncOp each : functions)
      each.setType(builder.getFunctionType(each.front().getArgumentTypes(),
                                           each.front().back().getOperandTypes()));
  }

  void isolate(mlir::Block &block) {
    mlir::IRMapping inside;
    inside.map(outside, block.getArguments().take_back(outside.size()));
    for (Operation &op : block)
      for (mlir::OpOperand &use : op.getOpOperands()) {
        Value value = use.get();
        if (value.getParentBlock() == &block)
          continue;
        if (!inside.contains(value))
          inside.map(value, bringIn(value, &op));
        use.set(inside.lookup(value));
      }
  }

  Value bringIn(Value value, Operation *user) {
    if (auto literal = value.getDefiningOp<ConstantOp>())
      return mlir::OpBuilder(user).clone(*literal)->getResult(0);
    outside.insert(value);
    for (FuncOp function : functions)
      function.front().addArgument(value.getType(), value.getLoc());
    return user->getBlock()->getArguments().back();
  }

  mlir::Location location;
  SmallVector<FuncOp, 2> functions;
  llvm::SetVector<Value> outside;
};

Types typesOf(mlir::ValueRange values) { return Types(values.getTypes()); }

Array toCondition(Array x) {
  if (x.count() != 1)
    throw Error("a condition must have one element, not {}; reduce it with any or all", x);
  if (x.rank() > 0)
    x = x.graph().emit("reshape", {x}, {{"shape", Shape()}});
  return x.dtype() == DType::Bool ? x : x.graph().emit("cast", {x}, {{"dtype", DType::Bool}});
}

/// `complaint` has a place for each side: either a count, or the first types that differ.
void checkSameTypes(const Arrays &a, const Arrays &b,
                    fmt::format_string<std::string, std::string> complaint) {
  auto count = [](const Arrays &arrays) { return fmt::format("{} array(s)", arrays.size()); };
  if (a.size() != b.size())
    throw Error("{}", fmt::format(complaint, count(a), count(b)));
  for (auto [i, x, y] : llvm::enumerate(a, b))
    if (x.dtype() != y.dtype() || x.shape() != y.shape())
      throw Error("{}{}", fmt::format(complaint, format_as(x), format_as(y)),
                  a.size() > 1 ? fmt::format(" (at position {})", i) : "");
}

void checkCarried(const Arrays &before, const Arrays &after) {
  checkSameTypes(
      before, after,
      "a loop must keep the types that it carries, but its body takes {} and returns {}");
}

Expr lengthOf(Graph &graph, const Arrays &sequences, std::optional<Expr> length) {
  for (Array sequence : sequences) {
    if (sequence.rank() == 0)
      throw Error("cannot scan over {}, which has no first axis", sequence);
    length = length.value_or(sequence.size(0));
    requireEqual(graph, *length, sequence.size(0),
                 fmt::format("a scan of {} steps cannot run over {}", *length, sequence));
  }
  if (!length)
    throw Error("a scan needs a sequence or a length");
  if (sequences.empty())
    graph.require(*length, fmt::format("the length {} of a scan is negative", *length));
  return *length;
}

Step splitAt(const Arrays &arrays, size_t count) {
  return {ArrayRef(arrays).take_front(count), ArrayRef(arrays).drop_front(count)};
}

} // namespace

Arrays cond(Array condition, const Body &onTrue, const Body &onFalse, const Arrays &operands) {
  Tracer tracer(condition.graph());
  Value test = tracer.state.unwrap(toCondition(condition));
  Arrays first, second;
  FuncOp yes = tracer.trace("then", {}, [&](const Arrays &) { return first = onTrue(operands); });
  FuncOp no = tracer.trace("else", {}, [&](const Arrays &) { return second = onFalse(operands); });
  checkSameTypes(first, second, "branches must return the same types, but these return {} and {}");
  return tracer.emit<IfOp>(yes.getResultTypes(), test, tracer.captured(), yes.getName(),
                           no.getName());
}

Arrays whileLoop(const std::function<Array(const Arrays &)> &test, const Body &body,
                 const Arrays &carried) {
  if (carried.empty())
    throw Error("a while loop must carry at least one array");
  Tracer tracer(carried.front().graph());
  SmallVector<Value> first = tracer.state.unwrap(carried);
  Types types = typesOf(first);
  FuncOp asking = tracer.trace(
      "test", types, [&](const Arrays &arguments) { return Arrays{toCondition(test(arguments))}; });
  FuncOp doing = tracer.trace("body", types, [&](const Arrays &arguments) {
    Arrays next = body(arguments);
    checkCarried(carried, next);
    return next;
  });
  return tracer.emit<WhileOp>(types, first, tracer.captured(), asking.getName(), doing.getName());
}

Step scan(const StepBody &body, const Arrays &carried, const Arrays &sequences,
          const std::optional<Expr> &length, bool reverse) {
  if (carried.empty() && sequences.empty())
    throw Error("a scan must carry an array or run over a sequence");
  Graph &graph = (carried.empty() ? sequences : carried).front().graph();
  Tracer tracer(graph);
  Expr steps = lengthOf(graph, sequences, length);
  SmallVector<Value> first = tracer.state.unwrap(carried), sliced;
  Types types = typesOf(first);
  for (Array sequence : sequences) {
    sliced.push_back(tracer.state.unwrap(withSize(sequence, 0, steps)));
    types.push_back(itemType(typeOf(sliced.back())));
  }
  FuncOp function = tracer.trace("step", types, [&](const Arrays &arguments) {
    auto [before, items] = splitAt(arguments, carried.size());
    auto [results, outputs] = body(before, items);
    checkCarried(carried, results);
    llvm::append_range(results, outputs);
    return results;
  });
  Types results(function.getResultTypes());
  for (mlir::Type &type : llvm::drop_begin(results, carried.size()))
    type = stackType(cast<TensorType>(type), steps);
  return splitAt(tracer.emit<LoopOp>(results, first, sliced, tracer.captured(), function.getName(),
                                     steps, reverse),
                 carried.size());
}

} // namespace plait::array
