#include "tests/support/RandomControl.h"

#include "ir/Control.h"
#include "ir/Literals.h"
#include "ir/reference/Elements.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "llvm/ADT/SetVector.h"

namespace plait::test {
namespace {

using mlir::ValueRange;
using Values = SmallVector<Value>;

Values joined(ValueRange a, ValueRange b) {
  Values all(a);
  llvm::append_range(all, b);
  return all;
}

Shape withFirst(const Expr &size, Value item) { return stackType(typeOf(item), size).getShape(); }

class Wrapper {
public:
  Wrapper(Program &program, Random &random, ArrayRef<Operation *> ops)
      : program(program), random(random), ops(ops), builder(ops.back()->getLoc(), ops.front()) {
    auto isInside = [&](Operation *op) { return llvm::is_contained(ops, op); };
    llvm::SetVector<Value> read;
    for (Operation *op : ops) {
      for (Value operand : op->getOperands())
        if (!isInside(operand.getDefiningOp()))
          read.insert(operand);
      for (Value result : op->getResults())
        if (!llvm::all_of(result.getUsers(), isInside))
          outputs.push_back(result);
    }
    inputs.assign(read.begin(), read.end());
  }

  void run() {
    if (outputs.empty())
      return;
    auto wrap = random.pick({&Wrapper::branch, &Wrapper::countDown, &Wrapper::loop});
    for (auto [output, replacement] : llvm::zip_equal(outputs, (this->*wrap)()))
      output.replaceAllUsesWith(replacement);
    for (Operation *op : llvm::reverse(ops))
      op->erase();
  }

private:
  Value literal(DType dtype, int64_t number) {
    return createLiteral(builder, builder.getLoc(), scalar(dtype, number));
  }

  /// Mostly a parameter, which no pass can fold.
  Value hidden(DType dtype, int64_t number) {
    if (random.oneIn(4))
      return literal(dtype, number);
    std::string key = fmt::format("c{}", program.parameters.size());
    program.parameters.emplace(key, scalar(dtype, number));
    return ParameterOp::create(builder, key, Shape(), dtype);
  }

  static Tensor scalar(DType dtype, int64_t number) {
    return reference::write(dtype, {}, std::vector{static_cast<double>(number)});
  }

  Values zerosLike(ValueRange values) {
    return llvm::map_to_vector(values, [&](Value value) -> Value {
      return BroadcastOp::create(builder, literal(dtypeOf(value), 0), shapeOf(value));
    });
  }

  /// Copies the ops, with the last of `arguments` as their inputs.
  Values compute(ValueRange arguments) {
    mlir::IRMapping copies;
    copies.map(inputs, arguments.take_back(inputs.size()));
    for (Operation *op : ops)
      builder.clone(*op, copies);
    return llvm::map_to_vector(outputs, [&](Value output) { return copies.lookup(output); });
  }

  /// A function whose arguments have the types of `like`.
  llvm::StringRef define(ValueRange like, llvm::function_ref<Values(ValueRange)> body) {
    mlir::OpBuilder::InsertionGuard guard(builder);
    mlir::Block *module = program.module->getBody();
    builder.setInsertionPointToEnd(module);
    auto function =
        mlir::func::FuncOp::create(builder, fmt::format("f{}", module->getOperations().size()),
                                   builder.getFunctionType(like.getTypes(), {}));
    function.setPrivate();
    builder.setInsertionPointToStart(function.addEntryBlock());
    auto end = mlir::func::ReturnOp::create(builder, body(function.getArguments()));
    function.setType(builder.getFunctionType(like.getTypes(), end.getOperandTypes()));
    return function.getName();
  }

  Values branch() {
    llvm::StringRef onTrue = define(inputs, [&](ValueRange all) { return compute(all); });
    llvm::StringRef onFalse = define(inputs, [&](ValueRange) { return zerosLike(outputs); });
    bool holds = random.oneIn(2);
    if (!holds)
      std::swap(onTrue, onFalse);
    return Values(IfOp::create(builder, ValueRange(outputs).getTypes(), hidden(DType::Bool, holds),
                               inputs, onTrue, onFalse)
                      .getOutputs());
  }

  Values countDown() {
    Value count = hidden(DType::I32, random.between(1, 2));
    Values carried = joined(count, zerosLike(outputs)), passed = joined(carried, inputs);
    llvm::StringRef test = define(passed, [&](ValueRange all) -> Values {
      return {CompareOp::create(builder, Predicate::Lt, literal(DType::I32, 0), all.front())};
    });
    llvm::StringRef body = define(passed, [&](ValueRange all) {
      Value left = SubOp::create(builder, all.front(), literal(DType::I32, 1));
      return joined(left, compute(all));
    });
    auto op = WhileOp::create(builder, ValueRange(carried).getTypes(), carried, inputs, test, body);
    return Values(op.getOutputs().drop_front());
  }

  /// Some inputs are repeated into sequences, and some outputs are picked out of stacks.
  Values loop() {
    int64_t length = random.between(1, 3), sliced = random.between(0, std::ssize(inputs));
    Values carried =
        zerosLike(ArrayRef(outputs).take_front(random.between(0, std::ssize(outputs))));
    Values sequences;
    for (Value input : ArrayRef(inputs).take_front(sliced))
      sequences.push_back(
          BroadcastOp::create(builder, ReshapeOp::create(builder, input, withFirst(1, input)),
                              withFirst(length, input)));
    SmallVector<mlir::Type> types(ValueRange(carried).getTypes());
    for (Value output : llvm::drop_begin(outputs, carried.size()))
      types.push_back(stackType(typeOf(output), length));
    llvm::StringRef body =
        define(joined(carried, inputs), [&](ValueRange all) { return compute(all); });
    Values results(LoopOp::create(builder, types, carried, sequences,
                                  ArrayRef(inputs).drop_front(sliced), body, length,
                                  random.oneIn(2))
                       .getOutputs());
    for (size_t i = carried.size(); i < results.size(); ++i) {
      Shape shape = withFirst(1, outputs[i]), starts(shape.size());
      starts.front() = random.between(0, length - 1);
      Value item = SliceOp::create(builder, results[i], starts, shape,
                                   std::vector<int64_t>(shape.size(), 1));
      results[i] = ReshapeOp::create(builder, item, shapeOf(outputs[i]));
    }
    return results;
  }

  Program &program;
  Random &random;
  ArrayRef<Operation *> ops;
  mlir::ImplicitLocOpBuilder builder;
  Values inputs, outputs;
};

} // namespace

void wrapInControlFlow(Program &program, Random &random) {
  mlir::Block &block = random.pick(functionsFrom(program.main())).front();
  auto ops = llvm::to_vector(llvm::make_pointer_range(block.without_terminator()));
  if (ops.empty())
    return;
  int64_t first = random.between(0, std::ssize(ops) - 1);
  Wrapper(program, random, ArrayRef(ops).slice(first, random.between(1, std::ssize(ops) - first)))
      .run();
}

} // namespace plait::test
