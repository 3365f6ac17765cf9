#include "codegen/Signature.h"

#include "ir/Control.h"
#include "ir/LateSizes.h"
#include "ir/Program.h"
#include "ir/Ties.h"
#include "support/RunNumber.h"

namespace plait {
namespace {

void addSymbol(Executable &executable, std::string_view symbol) {
  if (!llvm::is_contained(executable.symbols, symbol))
    executable.symbols.emplace_back(symbol);
}

} // namespace

std::vector<Port> describePorts(mlir::TypeRange types, ArrayRef<std::string> names) {
  std::vector<Port> ports;
  for (auto [i, type] : llvm::enumerate(types)) {
    auto tensor = cast<TensorType>(type);
    Port &port = ports.emplace_back(names.empty() ? "" : names[i], tensor.getDType());
    for (const Expr &size : tensor.getShape()) {
      if (size.constant())
        port.axes.push_back({size.constantTerm(), ""});
      else if (const Atom *atom = size.asAtom(); atom && atom->isLeaf())
        port.axes.push_back({-1, atom->name});
      else
        port.axes.push_back({-1, size.str()});
    }
  }
  return ports;
}

Executable describeSignature(mlir::func::FuncOp function) {
  Executable executable;
  std::vector<Port> inputs = describePorts(function.getArgumentTypes(), inputNames(function));
  for (auto [argument, result] : tiesOf(function))
    inputs[argument].tiedOutput = result;
  for (const Port &input : inputs)
    for (const Axis &axis : input.axes)
      if (axis.size < 0)
        addSymbol(executable, axis.symbol);
  unsigned states = countStates(function);
  executable.inputs = ArrayRef(inputs).drop_back(states);
  executable.states = ArrayRef(inputs).take_back(states);
  executable.outputs =
      describePorts(function.getResultTypes().drop_back(states), outputNames(function));
  return executable;
}

void addLateSizes(mlir::func::FuncOp function, Executable &executable) {
  Expr runNumber = Expr::symbol(std::string(kRunNumber));
  for (mlir::func::FuncOp each : functionsFrom(function))
    each.walk([&](Operation *op) {
      if (auto bind = dyn_cast<BindOp>(op))
        addSymbol(executable, bind.getSymbol());
      forEachSize(op, [&](const Expr &size) {
        if (size.dependsOn(runNumber))
          addSymbol(executable, kRunNumber);
      });
    });
  Binders binders(function);
  for (auto [port, type] : llvm::zip(executable.outputs, function.getResultTypes()))
    if (BindOp bind = binders.lastFor(cast<TensorType>(type).getShape()))
      port.lateSymbol = positionOf(bind, executable);
}

int64_t positionOf(BindOp bind, const Executable &executable) {
  return llvm::find(executable.symbols, bind.getSymbol()) - executable.symbols.begin();
}

} // namespace plait
