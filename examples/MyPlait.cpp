// The `plait` tool with a pass of one's own, which every command then has:
//
//   my-plait compile model.onnx --dump-ir dump
//   my-plait verify model.onnx
//   my-plait opt --reciprocal dump/00-import.mlir
#include "ir/Literals.h"
#include "passes/DeadCode.h"
#include "tools/cli/Cli.h"

#include <cmath>

namespace plait {
namespace {

/// Multiplies by the reciprocal of a constant divisor. Plait does not, since that rounds twice.
void multiplyByReciprocals(mlir::func::FuncOp function, const Target &) {
  for (DivOp division : function.getOps<DivOp>()) {
    std::optional<double> divisor = matchSplat(division.getRhs());
    if (dtypeOf(division) != DType::F32 || !divisor ||
        !std::isnormal(static_cast<float>(1 / *divisor)))
      continue;
    mlir::OpBuilder builder(division);
    mlir::Location loc = division.getLoc(); // It carries the value's name and source.
    Value reciprocal = createSplat(builder, loc, typeOf(division), 1 / *divisor);
    division.replaceAllUsesWith(
        MulOp::create(builder, loc, division.getLhs(), reciprocal).getResult());
  }
  eraseDeadOps(function);
}

} // namespace
} // namespace plait

int main(int argc, char **argv) {
  plait::CliHooks hooks;
  hooks.pipeline.insertAfter("recognize", {"reciprocal", plait::multiplyByReciprocals});
  return plait::runCli(argc, argv, hooks);
}
