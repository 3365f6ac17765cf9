#include "tools/cli/Cli.h"

#include "codegen/Signature.h"
#include "runtime/ExecutableFile.h"
#include "runtime/Files.h"
#include "runtime/Model.h"
#include "tools/cli/Bench.h"
#include "tools/cli/Compare.h"
#include "tools/cli/Loading.h"
#include "tools/cli/Report.h"
#include "tools/numpy/Npz.h"

#include <csignal>

namespace plait {
namespace {

namespace fs = std::filesystem;

NamedTensors nameOutputs(const Executable &signature, std::span<const Tensor> outputs) {
  NamedTensors named;
  for (auto [port, tensor] : llvm::zip_equal(signature.outputs, outputs))
    named.emplace(port.name, tensor);
  return named;
}

NamedTensors runReference(const Arguments &arguments, NamedTensors given) {
  Program program = loadSpecialized(arguments, given);
  Executable signature = describeSignature(program.main());
  std::vector<Tensor> inputs = orderInputs(signature, given);
  std::vector<int64_t> sizes;
  bindSizes(signature, inputs, sizes);
  return nameOutputs(signature, interpret(std::move(program), inputs));
}

std::shared_ptr<const Model> loadModel(const Arguments &arguments, const CliHooks &hooks,
                                       NamedTensors &inputs) {
  return std::make_shared<const Model>(obtainExecutable(arguments, hooks.kernelBackend, inputs),
                                       hooks.makeBackend);
}

int threadsFor(const Arguments &arguments) {
  return arguments.threads.value_or(defaultThreadCount());
}

NamedTensors runCompiled(const Arguments &arguments, const CliHooks &hooks, NamedTensors given) {
  std::shared_ptr<const Model> model = loadModel(arguments, hooks, given);
  Context context(model, threadsFor(arguments));
  return nameOutputs(model->executable(), context.run(orderInputs(model->executable(), given)));
}

void runCommand(const Arguments &arguments, const CliHooks &hooks) {
  NamedTensors given = readArrays(arguments.inputs);
  NamedTensors outputs =
      arguments.reference ? runReference(arguments, given) : runCompiled(arguments, hooks, given);
  if (!arguments.expected.empty())
    checkOutputs(outputs, readNpz(arguments.expected), arguments.tolerance);
  if (!arguments.output.empty())
    writeNpz(arguments.output, outputs);
  else if (arguments.expected.empty())
    printSummary(outputs);
}

void benchCommand(const Arguments &arguments, const CliHooks &hooks) {
  NamedTensors given = readArrays(arguments.inputs);
  std::shared_ptr<const Model> model = loadModel(arguments, hooks, given);
  const Executable &executable = model->executable();
  std::vector<Tensor> inputs =
      arguments.inputs.empty() ? seededInputs(executable) : orderInputs(executable, given);
  int threads = threadsFor(arguments);
  Context context(model, threads);
  std::vector<double> milliseconds = timeRuns(context, inputs, arguments.seconds, arguments.runs);
  printTimes(std::move(milliseconds), timeOnDevice(context), threads, arguments.json);
}

void compileCommand(const Arguments &arguments, const CliHooks &hooks) {
  fs::path output = arguments.output;
  if (output.empty())
    output = fs::path(arguments.model).replace_extension(".plait");
  NamedTensors none;
  Executable executable = compileSource(arguments, hooks.kernelBackend, none);
  saveExecutable(executable, output);
  printReport(output, executable);
}

void inspectCommand(const Arguments &arguments, const CliHooks &hooks) {
  NamedTensors none;
  printReport(arguments.model, obtainExecutable(arguments, hooks.kernelBackend, none));
}

void dispatch(const Arguments &arguments, const CliHooks &hooks) {
  switch (arguments.command) {
  case Command::Compile:
    return compileCommand(arguments, hooks);
  case Command::Run:
    return runCommand(arguments, hooks);
  case Command::Bench:
    return benchCommand(arguments, hooks);
  case Command::Inspect:
    return inspectCommand(arguments, hooks);
  }
}

/// Why these arguments do not go with the files that they name, if they do not.
std::optional<std::string> findConflict(const Arguments &arguments) {
  std::error_code missing;
  if (fs::equivalent(arguments.model, arguments.output, missing))
    return "the output would replace the model";
  std::string option = arguments.reference ? "--reference" : arguments.compileOption;
  if (arguments.command != Command::Compile && !isModelSource(arguments.model) && !option.empty())
    return fmt::format("{} needs a model's source, not a compiled file", option);
  return std::nullopt;
}

void cleanUpOnSignals() {
  auto cleanUpAndDie = [](int number) {
    removeUnfinishedFile();
    std::signal(number, SIG_DFL);
    std::raise(number);
  };
  for (int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT})
    if (std::signal(number, cleanUpAndDie) == SIG_IGN) // As under nohup.
      std::signal(number, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN); // A limit on file sizes becomes an ordinary error.
}

} // namespace

int runCli(int argc, const char *const *argv, const CliHooks &hooks) {
  std::variant<Arguments, int> parsed = parseArguments(argc, argv);
  if (const int *status = std::get_if<int>(&parsed))
    return *status;
  const auto &arguments = std::get<Arguments>(parsed);
  if (std::optional<std::string> conflict = findConflict(arguments))
    return reportBadUsage(*conflict);
  cleanUpOnSignals();
  try {
    dispatch(arguments, hooks);
    return 0;
  } catch (const std::bad_alloc &) {
    fmt::println(stderr, "plait: there is not enough memory");
  } catch (const std::exception &error) {
    fmt::println(stderr, "plait: {}", error.what());
  }
  return 1;
}

} // namespace plait
