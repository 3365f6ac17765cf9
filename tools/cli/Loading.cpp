#include "tools/cli/Loading.h"

#include "api/Cache.h"
#include "runtime/ExecutableFile.h"
#include "runtime/Files.h"
#include "tools/numpy/Npy.h"
#include "tools/numpy/Npz.h"

#include <unistd.h>

namespace plait {
namespace {

/// One line on a terminal, which is erased at the end.
class ProgressLine {
public:
  ~ProgressLine() { show(""); }

  void show(const std::string &text) const {
    if (onTerminal)
      std::fprintf(stderr, "\r\x1b[K%s", text.c_str());
  }

private:
  bool onTerminal = isatty(STDERR_FILENO);
};

NamedTensors readArrays(const ArrayFile &file) {
  if (!file.name)
    return readNpz(file.path);
  return {{*file.name, parseNpy(MappedFile(file.path).contents(), file.path.string())}};
}

LoadOptions loadOptionsFor(const Arguments &arguments) {
  LoadOptions options;
  for (const auto &[name, range] : arguments.dims) {
    if (range.first == range.second)
      options.dims[name] = range.first;
    else
      options.ranges[name] = {range.first, range.second};
  }
  options.shapes = arguments.shapes;
  options.constants.merge(readArrays(arguments.constants));
  options.outputs = arguments.outputs;
  options.ioPrecision = arguments.ioPrecision;
  return options;
}

Target targetFor(const Arguments &arguments) {
  Target target = arguments.device == Device::Cuda
                      ? Target::cuda(arguments.computeCapability.value_or(80),
                                     arguments.cpu.value_or(Target::cpu(Isa::Avx2)))
                  : arguments.cpu ? *arguments.cpu
                                  : Target::host();
  target.precision = arguments.precision;
  return target;
}

/// An archive of all the inputs may well include those that `--const` has fixed.
void dropConstantInputs(const LoadOptions &options, NamedTensors &inputs) {
  for (const auto &[name, constant] : options.constants)
    if (auto input = inputs.extract(name))
      if (describeType(input.mapped()) != describeType(constant) ||
          asChars(input.mapped().bytes()) != asChars(constant.bytes()))
        throw Error("--input and --const give '{}' different values", name);
}

} // namespace

NamedTensors readArrays(std::span<const ArrayFile> files) {
  NamedTensors arrays;
  for (const ArrayFile &file : files)
    for (const auto &array : readArrays(file))
      if (!arrays.insert(array).second)
        throw Error("the array '{}' is given twice", array.first);
  return arrays;
}

Program loadSpecialized(const Arguments &arguments, NamedTensors &inputs) {
  LoadOptions options = loadOptionsFor(arguments);
  dropConstantInputs(options, inputs);
  while (true) {
    try {
      return loadProgram(arguments.model, options);
    } catch (const NeedsConstant &need) {
      if (!inputs.contains(need.input))
        throw;
      options.constants.insert(inputs.extract(need.input));
    }
  }
}

Executable compileSource(const Arguments &arguments, const KernelBackend &kernelBackend,
                         NamedTensors &inputs) {
  ProgressLine line;
  auto progress = [&](std::string_view step) { line.show(fmt::format("Compiling: {}", step)); };
  progress("import");
  return (arguments.noCache ? compile : compileCached)(
      loadSpecialized(arguments, inputs), targetFor(arguments),
      {arguments.dumpDirectory, progress, kernelBackend});
}

Executable obtainExecutable(const Arguments &arguments, const KernelBackend &kernelBackend,
                            NamedTensors &inputs) {
  if (isModelSource(arguments.model))
    return compileSource(arguments, kernelBackend, inputs);
  return loadExecutable(arguments.model);
}

} // namespace plait
