// Delta debugging on ops. A value whose op is dropped becomes an input that has the elements which
// the interpreter gave it, so the ops that are left compute just what they did before. MLIR's
// reducer knows no values, and can only erase ops.
#include "api/Compile.h"
#include "debug/Trial.h"
#include "ir/Control.h"
#include "ir/Text.h"
#include "ir/Ties.h"

#include "mlir/IR/IRMapping.h"

namespace plait {
namespace {

using mlir::func::FuncOp;
using Ops = std::vector<Operation *>;
using Test = std::function<bool(const Trial &)>;

/// A program, and the first value that each of its values had in a run.
struct Recording {
  explicit Recording(const Trial &trial) : program(trial.load()) {
    differentiate(program.main(), {});
    names = chooseValueNames(*program.module);
    symbols = bindSymbols(program.main(), trial.inputs);
    program.parameters = withPreparedWeights(*program.module, program.parameters);
    interpret(program.main(), program.parameters, trial.inputs,
              [&](Operation *op, ArrayRef<Tensor> operands, Evaluation evaluate) {
                if (isa<FuncOp>(op->getParentOp()))
                  for (auto [value, tensor] : llvm::zip_equal(op->getOperands(), operands))
                    values.try_emplace(value, tensor);
                reached.insert(op->getParentOp());
                return evaluate(operands);
              });
  }

  Program program;
  ValueNames names;
  SymbolValues symbols;
  llvm::DenseMap<Value, Tensor> values;
  llvm::DenseSet<Operation *> reached; ///< The functions that have run.
};

/// Makes a program of some of the ops of one function.
class Extractor {
public:
  explicit Extractor(const Recording &recording)
      : recording(recording), builder(recording.program.context.get()),
        module(mlir::ModuleOp::create(builder.getUnknownLoc())),
        main(FuncOp::create(builder.getUnknownLoc(), "main", builder.getFunctionType({}, {}))),
        unbound(recording.symbols) {
    module.get()->setAttrs(recording.program.module.get()->getAttrs());
    module->push_back(main);
    builder.setInsertionPointToStart(main.addEntryBlock());
  }

  /// Nothing, if they have no results.
  std::optional<Trial> extract(const Ops &ops) {
    for (Operation *op : ops)
      copy(op);
    addResults(ops);
    if (outputs.empty())
      return std::nullopt;
    if (auto source = cast<FuncOp>(ops.front()->getParentOp()); source.isPublic())
      copyTies(source);
    if (!unbound.empty())
      inputs.push_back(bindByArgument(main, unbound));
    return Trial{printText(*module), recording.program.parameters, inputs};
  }

private:
  mlir::DictionaryAttr nameOf(Value value) {
    return builder.getDictionaryAttr(
        builder.getNamedAttr(kNameAttr, builder.getStringAttr(recording.names.at(value))));
  }

  void copy(Operation *op) {
    for (Value operand : op->getOperands())
      if (!copies.contains(operand))
        copies.map(operand, addInput(operand));
    builder.clone(*op, copies);
    for (FuncOp callee : calleesOf(op, tables))
      for (FuncOp function : functionsFrom(callee))
        if (bodies.insert(function).second)
          module->push_back(function.clone());
  }

  /// An argument's size is a number or a symbol, so a value with any other comes in flat.
  Value addInput(Value value) {
    Tensor tensor = recording.values.at(value);
    bool isPlain = llvm::all_of(shapeOf(value), [](const Expr &size) {
      return size.constant() || (size.asAtom() && size.asAtom()->isLeaf());
    });
    TensorType type = typeOf(value);
    if (!isPlain)
      type = type.withShape({Expr::symbol(fmt::format("count of {}", recording.names.at(value)))});
    for (const Expr &size : type.getShape())
      if (const Atom *symbol = size.asAtom())
        unbound.erase(symbol->name);
    inputs.push_back(isPlain ? tensor : tensor.reshaped({tensor.count()}));
    std::ignore = main.insertArgument(main.getNumArguments(), type, nameOf(value), value.getLoc());
    Value argument = main.getArguments().back();
    return isPlain
               ? argument
               : ReshapeOp::create(builder, value.getLoc(), argument, shapeOf(value)).getResult();
  }

  /// A value that a dropped op used is returned, so that passes see as many uses as before.
  void addResults(const Ops &ops) {
    llvm::DenseSet<Operation *> kept(llvm::from_range, ops);
    for (Operation *op : ops)
      for (Value result : op->getResults())
        if (llvm::any_of(result.getUsers(), [&](Operation *user) { return !kept.contains(user); }))
          outputs.push_back(result);
    auto end = mlir::func::ReturnOp::create(
        builder, builder.getUnknownLoc(),
        llvm::map_to_vector(outputs, [&](Value value) { return copies.lookup(value); }));
    main.setType(builder.getFunctionType(main.getArgumentTypes(), end.getOperandTypes()));
    main.setAllResultAttrs(
        llvm::map_to_vector(outputs, [&](Value value) { return nameOf(value); }));
  }

  void copyTies(FuncOp source) {
    std::vector<TiedPair> ties;
    for (auto [argument, result] : tiesOf(source)) {
      auto input = llvm::dyn_cast_if_present<mlir::BlockArgument>(
          copies.lookupOrNull(Value(source.getArgument(argument))));
      const Value *output = llvm::find(outputs, source.front().back().getOperand(result));
      if (input && output != outputs.end())
        ties.push_back({input.getArgNumber(), static_cast<unsigned>(output - outputs.begin())});
    }
    setTies(main, ties);
  }

  const Recording &recording;
  mlir::OpBuilder builder;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  FuncOp main;
  SymbolValues unbound;
  mlir::IRMapping copies;
  mlir::SymbolTableCollection tables;
  llvm::DenseSet<Operation *> bodies;
  std::vector<Tensor> inputs;
  SmallVector<Value> outputs;
};

class Reducer {
public:
  Reducer(Trial trial, const Test &stillFails) : best(std::move(trial)), stillFails(stillFails) {}

  Trial run() {
    fixSizes();
    do {
      Recording recording(best);
      dropOps(recording);
    } while (enterBody());
    return best;
  }

private:
  bool adopt(const std::optional<Trial> &trial) {
    bool fails = trial && stillFails(*trial);
    if (fails)
      best = *trial;
    return fails;
  }

  static Ops opsOf(FuncOp function) {
    return llvm::ArrayRef(
        llvm::to_vector(llvm::make_pointer_range(function.front().without_terminator())));
  }

  void fixSizes() {
    Program program = best.load();
    LoadOptions options;
    options.dims = bindSymbols(program.main(), best.inputs);
    if (options.dims.empty())
      return;
    specialize(program, options);
    adopt(Trial{printText(*program.module), best.parameters, best.inputs});
  }

  /// Tries to drop halves, then quarters, and at last single ops until none can go.
  void dropOps(const Recording &recording) {
    Ops ops = opsOf(recording.program.main());
    for (size_t width = llvm::divideCeil(ops.size(), 2); width > 0;) {
      size_t before = ops.size();
      for (size_t end = ops.size(); end > 0; end -= std::min(end, width)) {
        Ops fewer = ops;
        fewer.erase(fewer.begin() + (end - std::min(end, width)), fewer.begin() + end);
        if (adopt(Extractor(recording).extract(fewer)))
          ops = std::move(fewer);
      }
      width = width == 1 && ops.size() < before ? 1 : std::min(width / 2, ops.size());
    }
  }

  /// Tries the body of each branch or loop as a program of its own.
  bool enterBody() {
    Recording recording(best);
    return llvm::any_of(functionsFrom(recording.program.main()), [&](FuncOp function) {
      return function.isPrivate() && recording.reached.contains(function) &&
             adopt(Extractor(recording).extract(opsOf(function)));
    });
  }

  Trial best;
  const Test &stillFails;
};

} // namespace

Trial reduce(Trial trial, const Test &stillFails) {
  return Reducer(std::move(trial), stillFails).run();
}

} // namespace plait
