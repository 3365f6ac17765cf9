#include "ir/Ties.h"

#include "ir/Control.h"
#include "ir/Program.h"
#include "support/Error.h"

#include <fmt/ranges.h>

namespace plait {

ArrayRef<int64_t> overwrittenOperands(Operation *kernel) {
  auto operands = kernel->getAttrOfType<mlir::DenseI64ArrayAttr>(kOverwritesAttr);
  return operands ? operands.asArrayRef() : ArrayRef<int64_t>();
}

void checkTies(ArrayRef<TiedPair> ties, mlir::TypeRange arguments, mlir::TypeRange results) {
  llvm::DenseSet<unsigned> tiedArguments, tiedResults;
  for (auto [argument, result] : ties) {
    std::string complaint = fmt::format("cannot tie input {} to output {}", argument, result);
    if (result >= results.size())
      throw Error("{}: there are {} output(s)", complaint, results.size());
    if (!tiedArguments.insert(argument).second || !tiedResults.insert(result).second)
      throw Error("{}: one of them is tied already", complaint);
    auto from = cast<TensorType>(arguments[argument]), to = cast<TensorType>(results[result]);
    if (from != to)
      throw Error("{}: they are {}{} and {}{}", complaint, from.getDType(), from.getShape(),
                  to.getDType(), to.getShape());
  }
}

std::vector<TiedPair> tiesOf(mlir::func::FuncOp function) {
  std::vector<TiedPair> ties;
  for (unsigned argument = 0; argument < function.getNumArguments(); ++argument)
    if (auto result = function.getArgAttrOfType<mlir::IntegerAttr>(argument, kTiedAttr))
      ties.push_back({argument, static_cast<unsigned>(result.getValue().getLimitedValue(~0U))});
  return ties;
}

void setTies(mlir::func::FuncOp function, ArrayRef<TiedPair> ties) {
  mlir::Builder builder(function);
  std::vector<mlir::NamedAttrList> attributes;
  for (unsigned argument = 0; argument < function.getNumArguments(); ++argument)
    attributes.emplace_back(function.getArgAttrDict(argument)).erase(kTiedAttr);
  for (auto [argument, result] : ties)
    attributes[argument].set(kTiedAttr, builder.getI64IntegerAttr(result));
  function.setAllArgAttrs(llvm::map_to_vector(attributes, [&](const mlir::NamedAttrList &list) {
    return list.getDictionary(builder.getContext());
  }));
}

unsigned countStates(mlir::func::FuncOp function) {
  auto count = function->getAttrOfType<mlir::IntegerAttr>(kStatesAttr);
  return count ? static_cast<unsigned>(count.getValue().getLimitedValue(~0U)) : 0;
}

void checkStates(mlir::func::FuncOp function) {
  unsigned count = countStates(function);
  if (count > std::min(function.getNumArguments(), function.getNumResults()))
    throw Error("{} counts more arguments or results than there are", kStatesAttr.str());
  unsigned firstArgument = function.getNumArguments() - count;
  unsigned firstResult = function.getNumResults() - count;
  std::vector<bool> isTied(count);
  for (auto [argument, result] : tiesOf(function)) {
    if (argument < firstArgument && result < firstResult)
      continue;
    if (argument < firstArgument || argument - firstArgument != result - firstResult)
      throw Error("a state can only be tied to its own result");
    isTied[argument - firstArgument] = true;
  }

  Shape known;
  for (Value input : function.getArguments().take_front(firstArgument))
    llvm::append_range(known, shapeOf(input));
  for (auto [i, state] : llvm::enumerate(function.getArguments().drop_front(firstArgument))) {
    auto isLength = [](mlir::Type type) {
      const Shape &shape = cast<TensorType>(type).getShape();
      return shape.size() == 2 && shape[1] == 0;
    };
    std::string name = inputNames(function)[state.getArgNumber()];
    if (!isTied[i] && (!isLength(state.getType()) || shapeOf(state)[0].constant() ||
                       !isLength(function.getResultTypes()[firstResult + i])))
      throw Error("the state '{}' is neither tied nor a length", name);
    for (const Expr &size : isTied[i] ? shapeOf(state) : Shape())
      if (!size.constant() && !llvm::is_contained(known, size))
        throw Error("no input has the size {} of the state '{}'; fix it with --dim", size, name);
  }
}

bool isCarriedInPlace(Operation *op, unsigned result, mlir::SymbolTableCollection &tables) {
  return result < carriedOperands(op).size() &&
         calleesOf(op, tables).back().getArgAttr(result, kTiedAttr) ==
             mlir::Builder(op).getI64IntegerAttr(result);
}

} // namespace plait
