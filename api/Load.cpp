#include "api/Compile.h"

#include "api/Specialize.h"
#include "frontend/onnx/Importer.h"
#include "ir/Dialect.h"

namespace plait {
namespace {

namespace fs = std::filesystem;

/// Does for IR text what the importer does while it reads.
Program loadText(const fs::path &file, const ImportOptions &options) {
  if (!options.constants.empty())
    throw Error("only the inputs of an ONNX model can be made constant");
  Program program = Program::parse(file);
  program.module->walk([&](ParameterOp op) {
    throw Error("{}: IR text does not hold the elements of the parameter '{}'",
                describe(op.getLoc()), op.getKey().str());
  });
  fixSizes(program.main(), options.dims, options.shapes);
  if (!options.outputs.empty())
    selectOutputs(program.main(), options.outputs);
  return program;
}

} // namespace

bool isModelSource(const fs::path &file) {
  return llvm::is_contained({".onnx", ".onnxtxt", ".mlir"}, file.extension());
}

Program loadProgram(const fs::path &file, const LoadOptions &options) {
  if (!isModelSource(file))
    throw Error("{} is not a model's source, which ends in .onnx, .onnxtxt or .mlir",
                file.string());
  Program program =
      file.extension() == ".mlir" ? loadText(file, options) : importOnnx(file, options);
  for (const auto &[name, range] : options.ranges)
    limitSize(program.main(), name, range);
  if (options.ioPrecision)
    retypeFloatPorts(program.main(), *options.ioPrecision);
  return program;
}

} // namespace plait
