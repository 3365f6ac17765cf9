#include "codegen/Codegen.h"

#include "support/Error.h"

namespace plait {

Executable emitExecutable(mlir::func::FuncOp, const Parameters &, const Target &,
                          const CodeObserver &) {
  throw Error("code generation is not written yet");
}

} // namespace plait
