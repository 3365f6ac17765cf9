// An output of its input's type is tied to it. One that is its input with more appended, as a
// decoder's cache is, becomes a buffer of the largest length, and a length:
//
//   present = concat(past, new)      buffer' = scatter(buffer, new, at n..n + m)
//                                    present = buffer'[0..n + m]
//
// The length n goes in, and n + m comes out, as the first size of an empty tensor.
#include "api/KeepState.h"

#include "api/Specialize.h"
#include "ir/Program.h"
#include "ir/Ties.h"
#include "passes/DeadCode.h"
#include "passes/Formula.h"

#include "llvm/ADT/BitVector.h"

#include <fmt/ranges.h>

namespace plait {
namespace {

using llvm::StringRef;
using mlir::func::FuncOp;

/// The name of the input for `output`, if the pattern is about it.
std::optional<std::string> inputFor(StringRef output, StringRef pattern) {
  auto [from, to] = pattern.split('=');
  if (from.empty() || to.empty() || from.count('*') > 1 || from.count('*') != to.count('*'))
    throw Error("a state is OUTPUT=INPUT, with a '*' on both sides or neither, not '{}'",
                pattern.str());
  if (!from.contains('*'))
    return output == from ? std::optional(to.str()) : std::nullopt;
  if (!output.consume_front(from.split('*').first) || !output.consume_back(from.split('*').second))
    return std::nullopt;
  return (to.split('*').first + output + to.split('*').second).str();
}

std::vector<TiedPair> findPairs(FuncOp function, ArrayRef<std::string> patterns) {
  std::vector<std::string> inputs = inputNames(function), outputs = outputNames(function);
  std::vector<TiedPair> pairs;
  for (const std::string &pattern : patterns) {
    size_t before = pairs.size();
    for (auto [result, output] : llvm::enumerate(outputs)) {
      std::optional<std::string> input = inputFor(output, pattern);
      if (!input)
        continue;
      auto argument = static_cast<unsigned>(llvm::find(inputs, *input) - inputs.begin());
      if (argument == inputs.size())
        throw Error("the model has no input '{}' to feed the output '{}' to", *input, output);
      if (std::ranges::count(pairs, argument, &TiedPair::argument) ||
          std::ranges::count(pairs, result, &TiedPair::result))
        throw Error("'{}' or '{}' is in two states", output, *input);
      pairs.push_back({argument, static_cast<unsigned>(result)});
    }
    if (pairs.size() == before)
      throw Error("the state '{}' matches no output; the model has '{}'", pattern,
                  fmt::join(outputs, "', '"));
  }
  return pairs;
}

/// Lengths that start at 0 and grow by the same amount stay equal, whatever the model calls them.
/// With one name, the layers can share their kernels.
void mergeLengths(FuncOp function, ArrayRef<TiedPair> pairs) {
  std::map<Expr, Expr, ExprLess> byGrowth;
  std::map<std::string, Expr> merged;
  for (auto [argument, result] : pairs)
    for (auto [before, after] :
         llvm::zip(shapeOf(function.getArgument(argument)),
                   cast<TensorType>(function.getResultTypes()[result]).getShape()))
      if (before != after && !before.constant() && !(after - before).dependsOn(before))
        merged.try_emplace(before.asAtom()->name,
                           byGrowth.try_emplace(after - before, before).first->second);
  substituteSizes(function->getParentOfType<mlir::ModuleOp>(), merged);
}

class Keeper {
public:
  Keeper(FuncOp function, std::optional<int64_t> maxLength)
      : function(function), end(function.front().getTerminator()), maxLength(maxLength),
        builder(function.getLoc(), function.getContext()) {}

  void run(ArrayRef<TiedPair> pairs) {
    std::vector<std::string> inputs = inputNames(function), outputs = outputNames(function);
    for (auto [argument, result] : pairs) {
      Value old = function.getArgument(argument), next = end->getOperand(result);
      if (old.getType() != next.getType()) {
        grow(old, next, inputs[argument], outputs[result]);
      } else {
        Value kept = addState(typeOf(old), inputs[argument], next);
        old.replaceAllUsesWith(kept);
      }
    }
    if (maxLength && lengths.empty())
      throw Error("a maximum length is given, but no state grows");

    llvm::BitVector arguments(function.getNumArguments()), results(function.getNumResults());
    for (auto [argument, result] : pairs) {
      arguments.set(argument);
      results.set(result);
    }
    end->eraseOperands(results);
    eraseDeadOps(function);
    std::ignore = function.eraseResults(results);
    std::ignore = function.eraseArguments(arguments);
    tieStates();
  }

private:
  /// Appends an argument and a result.
  Value addState(TensorType type, StringRef name, Value next) {
    auto attributes =
        builder.getDictionaryAttr(builder.getNamedAttr(kNameAttr, builder.getStringAttr(name)));
    std::ignore = function.insertArgument(function.getNumArguments(), type, attributes,
                                          mlir::NameLoc::get(builder.getStringAttr(name)));
    Value argument = function.getArguments().back();
    next = next ? next : argument;
    std::ignore = function.insertResult(function.getNumResults(), next.getType(), attributes);
    end->insertOperands(end->getNumOperands(), next);
    isLength.push_back(false);
    return argument;
  }

  void grow(Value past, Value present, const std::string &input, const std::string &output) {
    auto concat = present.getDefiningOp<ConcatOp>();
    if (!concat || concat.getInputs().size() != 2 || concat.getInputs().front() != past ||
        shapeOf(past)[concat.getAxis()].constant())
      throw Error("'{}' cannot be kept in place: it is {}{}, which is neither the type of '{}' nor "
                  "that input with more appended along an axis that varies. If the model has a "
                  "branch for its cache, decide that with --const",
                  output, dtypeOf(present), shapeOf(present), input);
    if (!maxLength)
      throw Error("the state '{}' grows, so it needs a maximum length", output);
    int64_t axis = concat.getAxis();
    Shape shape = shapeOf(past);
    Expr before = std::exchange(shape[axis], *maxLength), after = shapeOf(present)[axis];
    builder.setLoc(concat.getLoc());
    builder.setInsertionPoint(concat);
    keepLength(before, after);

    Formula buffer(builder, addState(typeOf(past).withShape(shape), input, nullptr));
    Formula positions =
        buffer.with(IotaOp::create(builder, after)).sliceAxis(0, before, after - before);
    Formula updated = buffer.with(ScatterOp::create(
        builder, Combiner::Replace, buffer, concat.getInputs().back(), Value(positions), axis));
    end->setOperand(end->getNumOperands() - 1, updated);
    present.replaceAllUsesWith(updated.sliceAxis(axis, 0, after));
    builder.setInsertionPointToStart(&function.front());
    past.replaceAllUsesWith(buffer.sliceAxis(axis, 0, before));
  }

  void keepLength(const Expr &before, const Expr &after) {
    auto [entry, isNew] = lengths.try_emplace(before, after);
    if (entry->second != after)
      throw Error("the states of length {} grow to both {} and {}", before, entry->second, after);
    if (!isNew)
      return;
    RequireOp::create(builder, *maxLength - after,
                      fmt::format("the state has room for a length of {}", *maxLength));
    RequireOp::create(builder, after - before, "a state cannot shrink");
    Value empty = BroadcastOp::create(builder, SizeOp::create(builder, after), Shape{after, 0});
    addState(typeOf(empty).withShape({before, 0}), before.str(), empty);
    isLength.back() = true;
  }

  void tieStates() {
    std::vector<TiedPair> ties;
    auto count = static_cast<unsigned>(isLength.size());
    for (unsigned i = 0; i < count; ++i)
      if (!isLength[i])
        ties.push_back(
            {function.getNumArguments() - count + i, function.getNumResults() - count + i});
    setTies(function, ties);
    function->setAttr(kStatesAttr, builder.getI64IntegerAttr(count));
    checkStates(function);
  }

  FuncOp function;
  Operation *end;
  std::optional<int64_t> maxLength;
  mlir::ImplicitLocOpBuilder builder;
  std::map<Expr, Expr, ExprLess> lengths;
  std::vector<bool> isLength; // For each state.
};

} // namespace

void keepState(FuncOp function, const LoadOptions &options) {
  if (options.maxLength && (*options.maxLength < 1 || *options.maxLength > Expr::kLargestSize))
    throw Error("{} is not a possible maximum length", *options.maxLength);
  if (options.states.empty() && !options.maxLength)
    return;
  if (!tiesOf(function).empty())
    throw Error("a program that updates its inputs in place cannot be given states");
  std::vector<TiedPair> pairs = findPairs(function, options.states);
  mergeLengths(function, pairs);
  Keeper(function, options.maxLength).run(pairs);
}

} // namespace plait
