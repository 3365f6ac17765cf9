#include "codegen/Signature.h"
#include "tools/cli/Command.h"
#include "tools/cli/Compare.h"
#include "tools/cli/Loading.h"
#include "tools/cli/Report.h"
#include "tools/numpy/Npz.h"

namespace plait {
namespace {

NamedTensors nameOutputs(const Executable &signature, std::span<const Tensor> outputs) {
  NamedTensors named;
  for (auto [port, tensor] : llvm::zip_equal(signature.outputs, outputs))
    named.emplace(port.name, tensor);
  return named;
}

class RunCommand : public Command {
public:
  RunCommand(const Options &options, const CliHooks &hooks)
      : model(options, hooks, ModelArguments::Takes::SourceOrCompiled), input(options) {
    model.declareWeights(options);
    options.path("-o,--output", "FILE.npz", "Write the outputs (default: print a summary)", output);
    options.path("--expect", "FILE.npz", "Fail unless the outputs match these", expected);
    options.number("--tolerance", "X", "The relative L2 error to allow (default: 1e-4)", tolerance,
                   0.0, HUGE_VAL);
    options.needs("--tolerance", "--expect");
    options.flag("--reference", "Use the slow, plain interpreter", reference);
  }

  void run() override {
    model.check(output);
    NamedTensors outputs = reference ? runReference() : runCompiled();
    if (!expected.empty())
      checkOutputs(outputs, readNpz(expected), tolerance);
    if (!output.empty())
      writeNpz(output, outputs);
    else if (expected.empty())
      printSummary(outputs);
  }

private:
  NamedTensors runReference() const {
    if (!isModelSource(model.path))
      throw UsageError("--reference needs a model's source, not a compiled file");
    if (!model.codeOption().empty())
      throw UsageError("--reference excludes {}", model.codeOption());
    NamedTensors given = input.arrays.read();
    Program program = model.load(given);
    Executable signature = describeSignature(program.main());
    if (!signature.states.empty())
      throw UsageError("--reference excludes --state");
    std::vector<Tensor> inputs = orderInputs(signature, given);
    std::vector<int64_t> sizes;
    bindSizes(signature, inputs, sizes);
    return nameOutputs(signature, interpret(std::move(program), inputs));
  }

  NamedTensors runCompiled() const {
    NamedTensors given = input.arrays.read();
    std::shared_ptr<const Model> opened = model.open(given);
    const Executable &executable = opened->executable();
    return nameOutputs(executable,
                       Context(opened, input.threads).run(orderInputs(executable, given)));
  }

  ModelArguments model;
  InputArguments input;
  std::filesystem::path output, expected;
  double tolerance = 1e-4;
  bool reference = false;
};

} // namespace

const CommandInfo kRunCommand{"run", "Run a model once", R"(
  plait run model.plait --input in.npz --output out.npz
  plait run model.onnx --input x=x.npy --reference)",
                              createCommand<RunCommand>};

} // namespace plait
