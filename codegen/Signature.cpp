#include "codegen/Signature.h"

#include "ir/Dialect.h"
#include "ir/Program.h"
#include "ir/Ties.h"

namespace plait {
namespace {

std::vector<Port> describePorts(ArrayRef<std::string> names, mlir::TypeRange types) {
  std::vector<Port> ports;
  for (auto [name, type] : llvm::zip(names, types)) {
    auto tensor = cast<TensorType>(type);
    Port &port = ports.emplace_back(name, tensor.getDType());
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

} // namespace

Executable describeSignature(mlir::func::FuncOp function) {
  Executable executable;
  executable.inputs = describePorts(inputNames(function), function.getArgumentTypes());
  executable.outputs = describePorts(outputNames(function), function.getResultTypes());
  for (auto [argument, result] : tiesOf(function))
    executable.inputs[argument].tiedOutput = result;
  for (const Port &input : executable.inputs)
    for (const Axis &axis : input.axes)
      if (axis.size < 0 && !llvm::is_contained(executable.symbols, axis.symbol))
        executable.symbols.push_back(axis.symbol);
  return executable;
}

} // namespace plait
