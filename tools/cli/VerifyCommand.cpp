#include "codegen/Signature.h"
#include "debug/Verify.h"
#include "ir/Excerpt.h"
#include "tools/cli/Bench.h"
#include "tools/cli/Command.h"
#include "tools/cli/Loading.h"
#include "tools/cli/ProgressLine.h"

#include <cerrno>

namespace plait {
namespace {

NamedTensors makeInputs(const Program &program) {
  Executable signature = describeSignature(program.main());
  NamedTensors inputs;
  for (auto [port, tensor] : llvm::zip_equal(signature.inputs, seededInputs(signature)))
    inputs.emplace(port.name, tensor);
  return inputs;
}

class VerifyCommand : public Command {
public:
  VerifyCommand(const Options &options, const CliHooks &hooks)
      : model(options, hooks, ModelArguments::Takes::Source), input(options),
        request{.makeBackend = hooks.makeBackend, .tool = program_invocation_name} {
    expected.declare(options, "--expected", "Compare with these, not with the interpreter");
    options.number("--tolerance", "X", "The relative L2 error to allow (default: from rounding)",
                   request.tolerance, 0.0, HUGE_VAL);
    options.flag("--find-nan", "Name the first op that yields NaN or infinity", request.findNan);
    options.path("-o,--output", "DIR", "Where to write a reproducer (default: NAME.repro)",
                 request.folder);
    options.flag("--no-reduce", "Write no reproducer", noReduce);
    options.excludes("--no-reduce", "--output");
    model.declareWeights(options);
  }

  void run() override {
    model.check();
    if (model.isTimed())
      throw UsageError("--time-passes does not go with verify, which compiles many times");
    request.expected = expected.read();
    if (!expected.empty() && request.expected.empty())
      throw Error("--expected gives no arrays");
    Verdict verdict = examine();
    printHighlighted(stdout, verdict.str());
    std::fflush(stdout);
    if (verdict.isFault())
      throw Error("{} fails verification", model.path.string());
  }

private:
  Verdict examine() {
    ProgressLine line;
    NamedTensors inputs = input.arrays.read();
    Program program = model.load(inputs);
    request.compile = model.compileOptions();
    request.compile.progress = [&](std::string_view step) { line.show("Verifying", step); };
    request.threads = input.threads;
    if (request.folder.empty() && !noReduce)
      request.folder = model.path.filename().replace_extension(".repro");
    return verify(program, input.arrays.empty() ? makeInputs(program) : inputs,
                  model.target(program), request);
  }

  ModelArguments model;
  InputArguments input;
  ArrayFiles expected;
  VerifyOptions request;
  bool noReduce = false;
};

} // namespace

const CommandInfo kVerifyCommand{"verify", "Check compiled results, and find what makes them wrong",
                                 R"(
  plait verify model.onnx --input in.npz
  plait verify model.onnx --input in.npz --expected out.npz
  plait verify model.onnx --input in.npz --precision f16 --find-nan)",
                                 createCommand<VerifyCommand>};

} // namespace plait
