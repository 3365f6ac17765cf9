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

bool isCarriedInPlace(Operation *op, unsigned result, mlir::SymbolTableCollection &tables) {
  return result < carriedOperands(op).size() &&
         calleesOf(op, tables).back().getArgAttr(result, kTiedAttr) ==
             mlir::Builder(op).getI64IntegerAttr(result);
}

} // namespace plait
