#include "api/Compile.h"

#include "api/KeepState.h"
#include "api/Resume.h"
#include "api/Specialize.h"
#include "frontend/onnx/Importer.h"
#include "ir/Dialect.h"
#include "ir/Ties.h"
#include "runtime/Files.h"
#include "runtime/Safetensors.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

#include <fmt/ranges.h>

namespace plait {
namespace {

namespace fs = std::filesystem;

/// Compiled code trusts a parameter's type.
void checkParameters(const Program &program, const fs::path &weights) {
  std::map<std::string, mlir::Type> prepared;
  if (auto prepare = program.module.get().lookupSymbol<mlir::func::FuncOp>("prepare"))
    for (auto [key, type] : llvm::zip_equal(outputNames(prepare), prepare.getResultTypes()))
      prepared[key] = type;
  program.module.get().walk([&](ParameterOp op) {
    std::string key = op.getKey().str();
    auto given = program.parameters.find(key);
    if (prepared.contains(key)
            ? prepared[key] == op.getType()
            : given != program.parameters.end() && given->second.dtype() == op.getDtype() &&
                  given->second.sizes() == typeOf(op).getStaticShape())
      return;
    throw Error("{}: {} does not hold the elements of the parameter '{}', which is {}{}",
                describe(op.getLoc()), weights.empty() ? "IR text" : weights.string(), key,
                op.getDtype(), op.getShape());
  });
}

Program loadText(const fs::path &file, std::optional<std::string_view> contents) {
  Program program = contents ? Program::parse(std::string(*contents), file) : Program::parse(file);
  fs::path weights = weightsFileOf(*program.module, file);
  if (!weights.empty() && contents && !file.has_parent_path())
    throw Error("IR text in memory has no folder to find its weights in");
  if (!weights.empty())
    program.parameters = readSafetensors(weights);
  checkParameters(program, weights);
  for (const auto &[key, tensor] : program.parameters)
    program.sources.all.push_back({.name = key, .dtype = tensor.dtype(), .sizes = tensor.sizes()});
  return program;
}

/// Only PyTorch can read its archives, so Python writes one out as text first.
Program loadArchive(const fs::path &file) {
  const char *python = std::getenv("PLAIT_PYTHON");
  if (!python || !*python)
    throw Error("{} needs PyTorch to read it: use the `plait` command that pip installs, or set "
                "PLAIT_PYTHON to a Python that has both packages",
                file.string());
  llvm::SmallString<128> name;
  if (std::error_code error = llvm::sys::fs::createUniqueDirectory("plait", name))
    throw Error("cannot make a temporary folder: {}", error.message());
  fs::path folder = name.str().str();
  auto remove = llvm::make_scope_exit([&] {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  });
  std::string text = folder / "model.mlir", complaint = folder / "complaint.txt", failure;
  if (llvm::sys::ExecuteAndWait(python,
                                {python, "-Pm", "plait._torch", file.c_str(), text, complaint},
                                std::nullopt, {}, 0, 0, &failure) == 0)
    return loadText(text, std::nullopt);
  if (fs::exists(complaint))
    throw Error("{}", MappedFile(complaint).contents());
  throw Error("{} could not read {}. {}", python, file.string(), failure);
}

/// Applies the options that the ONNX importer does not.
void adjustPorts(Program &program, const LoadOptions &options) {
  for (const auto &[name, range] : options.ranges)
    limitSize(program.main(), name, range);
  keepState(program.main(), options);
  if (options.ioPrecision)
    retypeFloatPorts(program.main(), *options.ioPrecision);
}

} // namespace

void specialize(Program &program, const LoadOptions &options) {
  if (!options.constants.empty())
    throw Error("only the inputs of an ONNX model can be made constant");
  bool changesPorts = !options.outputs.empty() || options.ioPrecision || !options.states.empty();
  if (changesPorts && isFused(*program.module))
    throw Error("the inputs and outputs of IR that is already fused cannot be changed");
  if (changesPorts && countStates(program.main()) > 0)
    throw Error("the inputs and outputs of a program that keeps state cannot be changed");
  fixSizes(program.main(), options.dims, options.shapes);
  if (!options.outputs.empty())
    selectOutputs(program.main(), options.outputs);
  adjustPorts(program, options);
}

bool isModelSource(const fs::path &file) {
  return llvm::is_contained({".onnx", ".onnxtxt", ".pt2", ".mlir"}, file.extension());
}

Program loadProgram(const fs::path &file, const LoadOptions &options) {
  if (!isModelSource(file))
    throw Error("{} is not a model's source, which ends in .onnx, .onnxtxt, .pt2 or .mlir",
                file.string());
  bool isText = file.extension() == ".mlir", isArchive = file.extension() == ".pt2";
  if (isArchive && options.contents)
    throw Error("a .pt2 archive must be a file");
  Program program = isText      ? loadText(file, options.contents)
                    : isArchive ? loadArchive(file)
                                : importOnnx(file, options);
  (isText || isArchive ? specialize : adjustPorts)(program, options);
  return program;
}

} // namespace plait
