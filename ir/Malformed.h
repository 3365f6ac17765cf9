// What is wrong with IR, shown as the op among its neighbours:
//
//   the pass 'narrow' made malformed IR: 'plait.add' op requires the same type for all operands
//       | %h = plait.cast %x <f16> : (!plait.tensor<[4], f32>) -> !plait.tensor<[4], f16>
//       | %sum = "plait.add"(%x, %h) : (!plait.tensor<[4], f32>, !plait.tensor<[4], f16>) -> ...
//       |                        ^~
//     expected: f32[4]
//     actual:   f16[4]
//     from:     node 'Add_3'
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace llvm {
class SourceMgr;
}
namespace mlir {
class AsmParserState;
}

namespace plait {

struct Flaw {
  enum class Part : uint8_t { Name, Operand, Operands, Attributes, ResultTypes };

  mlir::Operation *op;
  std::string message;
  Part part = Part::Name;
  unsigned operand = 0;
  std::string expected = {}, actual = {}; ///< Types, if they are known.
};

/// The first flaw that MLIR's verifier finds.
std::optional<Flaw> findFlaw(mlir::ModuleOp module);

/// These give a message of several lines.
std::string showInModule(const Flaw &flaw, mlir::ModuleOp module);
std::string showInSource(const Flaw &flaw, llvm::SourceMgr &sources,
                         const mlir::AsmParserState &state);
std::string showSyntaxError(const mlir::Diagnostic &diagnostic, llvm::SourceMgr &sources);

} // namespace plait
