// Gradients through control flow. A backward body is a copy of the forward one with the backward
// ops at its end, so it computes again what it needs. A loop stores only the values it carries.
#include "ir/Control.h"
#include "ir/Program.h"
#include "passes/DeadCode.h"
#include "passes/Gradient.h"
#include "support/Error.h"

namespace plait::differentiation {
namespace {

using mlir::ValueRange;
using mlir::func::FuncOp;
using Positions = SmallVector<unsigned>;

/// The positions from `begin` up to `end` for which `holds`.
Positions positionsWhere(size_t begin, size_t end, llvm::function_ref<bool(unsigned)> holds) {
  return llvm::filter_to_vector(llvm::seq<unsigned>(begin, end), holds);
}

template <typename Range>
SmallVector<Value> pick(const Range &values, ArrayRef<unsigned> positions) {
  return llvm::map_to_vector(positions, [&](unsigned i) -> Value { return values[i]; });
}

/// A copy of a body that is being turned into another one.
class Draft {
public:
  Draft(Builder &outer, llvm::StringRef original, llvm::StringRef suffix)
      : function(outer.functions.lookup<FuncOp>(original).clone()),
        builder(outer.functions, outer.getLoc(), function.front().getTerminator()),
        arguments(function.getArguments()), results(function.front().back().getOperands()) {
    function.setName((original + suffix).str());
    outer.functions.insert(function);
  }

  Value addArgument(Value like) {
    return function.front().addArgument(like.getType(), like.getLoc());
  }

  void setResults(ValueRange values) {
    function.front().back().setOperands(values);
    eraseDeadOps(function);
  }

  /// Keeps only these arguments, in this order.
  void setArguments(ValueRange values) {
    unsigned count = function.front().getNumArguments();
    for (Value value : values)
      value.replaceAllUsesWith(addArgument(value));
    function.front().eraseArguments(0, count);
  }

  llvm::StringRef finish() {
    mlir::Block &block = function.front();
    function.removeArgAttrsAttr();
    function.removeResAttrsAttr();
    function.setType(
        builder.getFunctionType(block.getArgumentTypes(), block.back().getOperandTypes()));
    return function.getName();
  }

  FuncOp function;
  Builder builder;
  /// Those of the original body.
  const SmallVector<Value> arguments, results;
};

/// Takes the inputs of a branch and the cotangents that there are, and gives those of `wanted`.
llvm::StringRef backBranch(const Step &s, llvm::StringRef branch, ArrayRef<unsigned> wanted) {
  Draft draft(s.builder, branch, ".back");
  Cotangents seeds;
  for (Value cotangent : s.cotangents)
    seeds.push_back(cotangent ? draft.addArgument(cotangent) : Value());
  SmallVector<Value> variables = pick(draft.arguments, wanted);
  Cotangents terms = pullBack(draft.builder, draft.results, seeds, variables);
  for (auto [term, variable] : llvm::zip_equal(terms, variables))
    term = draft.builder.orZeros(term, variable);
  draft.setResults(terms);
  return draft.finish();
}

/// Adds to `useful` the values of `block` that a gradient could reach from it.
void spreadBackward(mlir::Block &block, ValueSet &useful) {
  auto isUseful = [&](Value value) { return useful.contains(value) && isFloat(dtypeOf(value)); };
  for (Operation &op : llvm::reverse(block))
    if (passesGradients(op) && llvm::any_of(op.getResults(), isUseful))
      useful.insert_range(op.getOperands());
}

/// Calls `spread` on `set`, and follows each of `from` to its counterpart, until nothing is new.
void spreadAround(ValueSet &set, ValueRange from, ValueRange to,
                  llvm::function_ref<void()> spread) {
  for (bool grew = true; std::exchange(grew, false);) {
    spread();
    for (auto [source, target] : llvm::zip_equal(from, to))
      grew |= set.contains(source) && set.insert(target).second;
  }
}

/// Builds the loop that runs backward over another. It carries the cotangents of the carried values
/// and the sums for the invariants, and stacks the cotangents of the sequences' items.
class LoopReverser {
public:
  explicit LoopReverser(const Step &s)
      : s(s), op(cast<LoopOp>(s.op)), back(s.builder, op.getBody(), ".back"),
        firstSequence(op.getCarried().size()),
        firstInvariant(firstSequence + op.getSequences().size()) {
    findVariables();
  }

  Cotangents run() {
    writeBody();
    Positions kept = usedArguments(0, firstSequence);
    llvm::append_range(sequences.inner, pick(back.arguments, kept));
    llvm::append_range(sequences.outer, stackCarried(kept));
    passOn(usedArguments(firstSequence, firstInvariant), sequences);
    passOn(usedArguments(firstInvariant, op.getNumOperands()), invariants);
    back.setArguments(joined<Value>({carried.inner, sequences.inner, invariants.inner}));

    SmallVector<mlir::Type> types(ValueRange(carried.outer).getTypes());
    for (unsigned i : llvm::drop_begin(variables, types.size()))
      types.push_back(op.getOperand(i).getType());
    auto loop = LoopOp::create(s.builder, types, carried.outer, sequences.outer, invariants.outer,
                               back.finish(), op.getLength(), !op.getReverse());
    Cotangents terms(op.getNumOperands());
    for (auto [i, term] : llvm::zip_equal(variables, loop.getResults()))
      terms[i] = term;
    return terms;
  }

private:
  /// Arguments of the backward body, and the operands that they stand for.
  struct Group {
    SmallVector<Value> inner, outer;
  };

  /// A carried value may come to depend on a variable, or to matter, only after some steps.
  void findVariables() {
    ValueSet active, useful;
    for (auto [operand, argument] : llvm::zip_equal(op.getOperands(), back.arguments))
      if (s.active.contains(operand))
        active.insert(argument);
    for (auto [cotangent, result] : llvm::zip_equal(s.cotangents, back.results))
      if (cotangent)
        useful.insert(result);
    mlir::Block &block = back.function.front();
    auto before = ArrayRef(back.arguments).take_front(firstSequence);
    auto after = ArrayRef(back.results).take_front(firstSequence);
    spreadAround(active, after, before, [&] { spreadForward(block, active); });
    spreadAround(useful, before, after, [&] { spreadBackward(block, useful); });

    auto isVariable = [&](unsigned i) {
      Value argument = back.arguments[i];
      return active.contains(argument) &&
             (useful.contains(argument) || (i < firstSequence && s.cotangents[i]));
    };
    variables = joined<unsigned>({positionsWhere(0, firstSequence, isVariable),
                                  positionsWhere(firstInvariant, op.getNumOperands(), isVariable),
                                  positionsWhere(firstSequence, firstInvariant, isVariable)});
  }

  Value addTo(Group &group, Value like, Value operand) {
    group.outer.push_back(operand);
    return group.inner.emplace_back(back.addArgument(like));
  }

  void writeBody() {
    Cotangents seeds(back.results.size());
    for (unsigned i : variables)
      if (i < firstSequence)
        seeds[i] =
            addTo(carried, back.results[i], s.builder.orZeros(s.cotangents[i], op.getResult(i)));
    for (size_t i = firstSequence; i < seeds.size(); ++i)
      if (s.cotangents[i])
        seeds[i] = addTo(sequences, back.results[i], s.cotangents[i]);

    Cotangents terms = pullBack(back.builder, back.results, seeds, pick(back.arguments, variables));
    for (auto [i, term] : llvm::zip_equal(variables, terms)) {
      Formula item(back.builder, back.builder.orZeros(term, back.arguments[i]));
      term = item;
      if (i >= firstInvariant) {
        Formula wide = item.widened();
        Value zeros = Formula(s.builder, op.getOperand(i)).filled(0, wide.dtype());
        term = wide + addTo(carried, wide, zeros);
      }
    }
    back.setResults(terms);
  }

  Positions usedArguments(size_t begin, size_t end) const {
    return positionsWhere(begin, end, [&](unsigned i) { return !back.arguments[i].use_empty(); });
  }

  void passOn(ArrayRef<unsigned> positions, Group &group) {
    llvm::append_range(group.inner, pick(back.arguments, positions));
    llvm::append_range(group.outer, pick(op.getOperands(), positions));
  }

  /// Puts in the forward loop's place one that also stacks these carried values, before each step.
  ValueRange stackCarried(ArrayRef<unsigned> positions) {
    if (positions.empty())
      return {};
    Draft forward(s.builder, op.getBody(), ".keep");
    forward.setResults(joined<Value>({forward.results, pick(forward.arguments, positions)}));
    SmallVector<mlir::Type> types(op.getResultTypes());
    for (Value kept : pick(op.getCarried(), positions))
      types.push_back(stackType(typeOf(kept), op.getLength()));
    mlir::ImplicitLocOpBuilder builder(op.getLoc(), op);
    auto loop =
        LoopOp::create(builder, types, op.getCarried(), op.getSequences(), op.getInvariants(),
                       forward.finish(), op.getLength(), op.getReverse());
    op.replaceAllUsesWith(loop.getResults().drop_back(positions.size()));
    return loop.getResults().take_back(positions.size());
  }

  const Step &s;
  LoopOp op;
  Draft back;
  size_t firstSequence, firstInvariant;
  /// The operands that get a cotangent, in the order of the backward loop's results.
  std::vector<unsigned> variables;
  Group carried, sequences, invariants;
};

} // namespace

Cotangents backIf(const Step &s) {
  auto op = cast<IfOp>(s.op);
  ValueRange inputs = op.getInputs();
  Positions wanted =
      positionsWhere(0, inputs.size(), [&](unsigned i) { return s.active.contains(inputs[i]); });
  SmallVector<Value> operands(inputs);
  llvm::copy_if(s.cotangents, std::back_inserter(operands), [](Value g) { return bool(g); });
  llvm::StringRef onTrue = backBranch(s, op.getOnTrue(), wanted);
  auto back =
      IfOp::create(s.builder, ValueRange(pick(inputs, wanted)).getTypes(), op.getCondition(),
                   operands, onTrue, backBranch(s, op.getOnFalse(), wanted));
  Cotangents terms(op.getNumOperands());
  for (auto [i, term] : llvm::zip_equal(wanted, back.getResults()))
    terms[i + 1] = term;
  return terms;
}

Cotangents backLoop(const Step &s) { return LoopReverser(s).run(); }

Cotangents backWhile(const Step &s) {
  throw Error("{}: cannot differentiate through a while loop, whose number of steps is not known; "
              "use scan, with a cond inside to skip steps, or stop the gradient of the results",
              describe(s.op->getLoc()));
}

} // namespace plait::differentiation
