#include "api/Compile.h"

#include "api/Specialize.h"
#include "frontend/onnx/Importer.h"
#include "ir/Dialect.h"

namespace plait {
namespace {

namespace fs = std::filesystem;

Program loadText(const fs::path &file) {
  Program program = Program::parse(file);
  program.module->walk([&](ParameterOp op) {
    throw Error("{}: IR text does not hold the elements of the parameter '{}'",
                describe(op.getLoc()), op.getKey().str());
  });
  return program;
}

/// Applies the options that the ONNX importer does not.
void adjustPorts(Program &program, const LoadOptions &options) {
  for (const auto &[name, range] : options.ranges)
    limitSize(program.main(), name, range);
  if (options.ioPrecision)
    retypeFloatPorts(program.main(), *options.ioPrecision);
}

} // namespace

void specialize(Program &program, const LoadOptions &options) {
  if (!options.constants.empty())
    throw Error("only the inputs of an ONNX model can be made constant");
  fixSizes(program.main(), options.dims, options.shapes);
  if (!options.outputs.empty())
    selectOutputs(program.main(), options.outputs);
  adjustPorts(program, options);
}

bool isModelSource(const fs::path &file) {
  return llvm::is_contained({".onnx", ".onnxtxt", ".mlir"}, file.extension());
}

Program loadProgram(const fs::path &file, const LoadOptions &options) {
  if (!isModelSource(file))
    throw Error("{} is not a model's source, which ends in .onnx, .onnxtxt or .mlir",
                file.string());
  bool isText = file.extension() == ".mlir";
  Program program = isText ? loadText(file) : importOnnx(file, options);
  (isText ? specialize : adjustPorts)(program, options);
  return program;
}

} // namespace plait
