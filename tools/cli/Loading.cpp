#include "tools/cli/Loading.h"

#include "api/Cache.h"
#include "api/Weights.h"
#include "debug/StepTimer.h"
#include "runtime/ExecutableFile.h"
#include "runtime/Files.h"
#include "runtime/Weights.h"
#include "tools/cli/ProgressLine.h"

#include <charconv>

namespace plait {
namespace {

int64_t parseSize(std::string_view text) {
  int64_t size = -1;
  auto [end, error] = std::from_chars(text.begin(), text.end(), size);
  if (error != std::errc() || end != text.end() || size < 0)
    throw Malformed();
  return size;
}

SizeRange parseRange(const std::string &text) {
  size_t dots = text.find("..");
  auto [low, high] = dots == std::string::npos ? std::pair(text, text) : splitAt(text, dots, 2);
  if (parseSize(low) > parseSize(high))
    throw Malformed();
  return {parseSize(low), parseSize(high)};
}

std::vector<int64_t> parseShape(const std::string &text) {
  std::vector<int64_t> sizes;
  for (auto size : std::views::split(text, 'x'))
    sizes.push_back(parseSize({size.begin(), size.end()}));
  return sizes;
}

Target parseCpu(const std::string &names) {
  try {
    return Target::cpu(names);
  } catch (const Error &error) {
    throw UsageError("--cpu: {}", error.what());
  }
}

std::map<std::string, DType> precisions() {
  return {{"f32", DType::F32}, {"f16", DType::F16}, {"bf16", DType::BF16}};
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

ModelArguments::ModelArguments(const Options &options, const CliHooks &hooks, Takes takes)
    : hooks(hooks), takes(takes), loadGroup(options.group("Compiling")),
      codeGroup(options.group("Generating code")) {
  options.positional("MODEL",
                     takes == Takes::Source ? ".onnx, .onnxtxt, .pt2 or .mlir"
                                            : "A compiled file, or .onnx, .onnxtxt, .pt2 or .mlir",
                     path);
  declareLoadOptions();
  declareCodeOptions();
}

void ModelArguments::declareLoadOptions() {
  loadGroup.assignments("--dim", "NAME=N|NAME=LO..HI", "Fix or limit a named size", dims,
                        parseRange);
  loadGroup.assignments("--shape", "NAME=1x3x224x224", "Fix an input's shape", changes.shapes,
                        parseShape);
  constants.declare(loadGroup, "--const", "Fix an input's value");
  loadGroup.repeated(
      "--outputs", "NAME,...", "Return these values of the graph",
      [this](const std::string &name) { changes.outputs.push_back(name); }, ',');
  loadGroup.choice("--io-precision", "The type of floating-point inputs and outputs",
                   changes.ioPrecision, precisions());
  loadGroup.repeated("--state", "OUTPUT=INPUT",
                     "Keep these outputs for the next run; '*' matches any text",
                     [this](const std::string &pattern) { changes.states.push_back(pattern); });
  loadGroup.value("--max-length", "N", "The most that a state may grow to",
                  [this](const std::string &text) { changes.maxLength = parseSize(text); });
  loadGroup.needs("--max-length", "--state");
}

void ModelArguments::declareCodeOptions() {
  codeGroup.choice<Device>("--target", "The device to run on (default: cpu)", choice.device,
                           {{"cpu", Device::Cpu}, {"cuda", Device::Cuda}});
  codeGroup.choice("--precision", "The operands of matmul and convolution (default: f32)",
                   choice.precision, precisions());
  codeGroup.value("--cpu", "NAME,...",
                  "x86-64-v3, x86-64-v4, either with -vnni, aarch64, or several (default: native)",
                  [this](const std::string &names) { choice.cpu = parseCpu(names); });
  codeGroup.choice<int>("--arch", "The oldest GPU to run on (default: sm_80)",
                        choice.computeCapability, {{"sm_80", 80}, {"sm_90", 90}});
  codeGroup.path("--dump-ir", "DIR", "Write the IR as passes change it, and the code", dump.folder);
  codeGroup.value("--dump-after", "PASS", "Dump the IR after this pass only",
                  [this](const std::string &pass) { dump.after = pass; });
  codeGroup.flag("--dump-diff", "Dump what each pass changes, as a diff", dump.asDiffs);
  codeGroup.needs("--dump-after", "--dump-ir");
  codeGroup.needs("--dump-diff", "--dump-ir");
  codeGroup.flag("--time-passes", "Show where compile time goes", timePasses);
  codeGroup.flag("--no-cache", "Neither use nor fill the cache of compiled code", noCache);
}

void ModelArguments::declareWeights(const Options &options) {
  options.path("--weights", "FILE", "Use these weights: safetensors, or another ONNX export",
               weights);
}

void ModelArguments::check(const std::filesystem::path &output) const {
  if (choice.computeCapability && choice.device != Device::Cuda)
    throw UsageError("--arch needs --target cuda");
  if (std::error_code missing; std::filesystem::equivalent(path, output, missing))
    throw UsageError("the output would replace the model");
  if (std::error_code missing; std::filesystem::equivalent(weights, output, missing))
    throw UsageError("the output would replace the weights");
  for (const std::string &option : {loadGroup.anyGiven(), codeOption()})
    if (takes == Takes::SourceOrCompiled && !isModelSource(path) && !option.empty())
      throw UsageError("{} needs a model's source, not a compiled file", option);
}

LoadOptions ModelArguments::loadOptions() const {
  LoadOptions options = changes;
  for (const auto &[name, range] : dims) {
    if (range.low == range.high)
      options.dims[name] = range.low;
    else
      options.ranges[name] = range;
  }
  options.constants.merge(constants.read());
  return options;
}

Program ModelArguments::load(NamedTensors &inputs) const {
  Program program = loadSource(inputs);
  if (!weights.empty())
    replaceWeights(program, readWeights(weights, program.sources));
  return program;
}

Program ModelArguments::loadSource(NamedTensors &inputs) const {
  LoadOptions options = loadOptions();
  dropConstantInputs(options, inputs);
  while (true) {
    try {
      return loadProgram(path, options);
    } catch (const NeedsConstant &need) {
      if (!inputs.contains(need.input))
        throw;
      options.constants.insert(inputs.extract(need.input));
    } catch (const NeedsShapes &) {
      size_t known = options.shapes.size();
      for (const auto &[name, tensor] : inputs)
        options.shapes.emplace(name, tensor.sizes());
      if (options.shapes.size() == known)
        throw;
    }
  }
}

CompileOptions ModelArguments::compileOptions() const {
  CompileOptions options{
      .pipeline = hooks.pipeline, .backend = hooks.kernelBackend, .withWeights = !omitsWeights};
  if (!dump.folder.empty())
    options.observers.push_back(dumpTo(dump));
  return options;
}

Executable ModelArguments::compile(NamedTensors &inputs, ArrayRef<Observer> observers) const {
  ProgressLine line;
  CompileOptions options = compileOptions();
  llvm::append_range(options.observers, observers);
  StepTimer timer;
  options.progress = [&](std::string_view step) {
    line.show("Compiling", step);
    timer.start(step);
  };
  options.progress(kImportLabel);
  Program program = load(inputs);
  Target chosen = target(program);
  Executable executable =
      (noCache || timePasses ? plait::compile : compileCached)(std::move(program), chosen, options);
  line.erase();
  if (timePasses)
    fmt::print(stderr, "{}", timer.report());
  return executable;
}

Executable ModelArguments::obtain(NamedTensors &inputs) const {
  if (isModelSource(path))
    return compile(inputs);
  Executable executable = loadExecutable(path);
  if (weights.empty())
    return executable;
  NamedTensors given = readWeights(weights, executable.sources);
  return withWeights(std::move(executable), given);
}

std::shared_ptr<const Model> ModelArguments::open(NamedTensors &inputs) const {
  return std::make_shared<const Model>(obtain(inputs), hooks.makeBackend);
}

} // namespace plait
