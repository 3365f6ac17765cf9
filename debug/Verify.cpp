#include "debug/Verify.h"

#include "api/Resume.h"
#include "codegen/Signature.h"
#include "debug/Dump.h"
#include "debug/OutputFolder.h"
#include "debug/Trial.h"
#include "ir/Text.h"
#include "support/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <chrono>

namespace plait {
namespace {

using Clock = std::chrono::steady_clock;
using Kind = Finding::Kind;
using Symptom = Finding::Symptom;

int64_t countOps(const Program &program) {
  int64_t count = 0;
  program.module.get().walk([&](Operation *op) {
    count += isa<PlaitDialect>(op->getDialect()) && !isa<KernelOp, YieldOp>(op) ? 1 : 0;
  });
  return count;
}

std::string quoteForShell(const std::string &word) {
  if (llvm::all_of(word,
                   [](char c) { return llvm::isAlnum(c) || llvm::StringRef("/._-+").contains(c); }))
    return word;
  return "'" + llvm::join(llvm::to_vector(llvm::split(word, '\'')), R"('\'')") + "'";
}

Trial trialOf(const Program &program, const NamedTensors &inputs, const NamedTensors &expected) {
  Executable signature = describeSignature(program.main());
  for (const std::string &name : llvm::make_first_range(expected))
    if (std::ranges::count(signature.outputs, name, &Port::name) == 0)
      throw Error("the expected array '{}' is not an output of the model, which has {}", name,
                  describeNames(signature.outputs));
  Trial trial{printText(*program.module), program.parameters, orderInputs(signature, inputs)};
  if (auto source = dyn_cast<mlir::FileLineColLoc>(program.module.get().getLoc()))
    trial.file = source.getFilename().str();
  if (!signature.states.empty())
    throw Error("a model is verified one run at a time, so leave its states as inputs and outputs");
  std::vector<int64_t> sizes;
  bindSizes(signature, trial.inputs, sizes);
  return trial;
}

/// Kernels are numbered, so that one's name changes as others go.
bool isSameFault(const Finding &a, const Finding &b) {
  return a.symptom == b.symptom && a.kind == b.kind &&
         (a.kind == Kind::Kernel || a.place == b.place);
}

Trial reduceFault(const Trial &trial, const Finding &fault, Setup setup, Clock::duration taken) {
  setup.options.expected.clear();
  setup.options.compile.observers.clear();
  // A miscompiled loop need not end.
  auto seconds = static_cast<unsigned>(10 + 3 * (taken / std::chrono::seconds(1)));
  if (fault.kind == Kind::Pass && fault.place == "differentiate" &&
      fault.symptom != Symptom::WrongAnswer)
    return trial; // The interpreter cannot give the values at which to cut it.
  bool needsNoCode = fault.kind == Kind::Pass &&
                     isSameFault(fault, diagnose(trial, setup, Reach::Passes, seconds));
  return reduce(trial, [&](const Trial &fewer) {
    return isSameFault(
        fault, diagnose(fewer, setup, needsNoCode ? Reach::Passes : Reach::Everything, seconds));
  });
}

/// Returns the command that replays it.
std::string writeReproducer(const Trial &trial, const Setup &setup, OutputFolder &folder) {
  const VerifyOptions &options = setup.options;
  Program program = trial.load();
  NamedTensors inputs;
  for (auto [name, input] : llvm::zip_equal(inputNames(program.main()), trial.inputs))
    inputs.emplace(name, input);
  folder.write("inputs.safetensors", inputs);
  const Stage *last = lastStageOf(*program.module, options.compile.pipeline, setup.target);
  folder.write("model.mlir", printDump(*program.module, last ? last->label : kImportLabel,
                                       setup.target, folder.writeWeights(program)));

  std::string flags = fmt::format("--threads {} --no-reduce", options.threads);
  if (options.tolerance)
    flags += fmt::format(" --tolerance {}", *options.tolerance);
  auto commandIn = [&](const std::filesystem::path &place) {
    return fmt::format("{} verify {} --input {} {}", quoteForShell(options.tool),
                       quoteForShell(place / "model.mlir"),
                       quoteForShell(place / "inputs.safetensors"), flags);
  };
  folder.write("replay.txt", "# In this folder:\n" + commandIn("") + "\n");
  return commandIn(options.folder);
}

std::string headlineOf(const Finding &finding) {
  if (finding.symptom == Symptom::NotFinite)
    return fmt::format("The first NaN or infinity comes from {}.", finding.place);
  if (finding.kind == Kind::Source && finding.symptom == Symptom::WrongAnswer)
    return "The outputs are not the expected ones.";
  const char *subject = finding.kind == Kind::Pass     ? "The pass"
                        : finding.kind == Kind::Kernel ? "The kernel"
                                                       : "The step";
  return fmt::format("{} '{}' {}.", subject, finding.place,
                     finding.symptom == Symptom::Crash   ? "crashes"
                     : finding.symptom == Symptom::Error ? "fails"
                                                         : "changes the answer");
}

} // namespace

std::string Verdict::str() const {
  if (!isFault())
    return detail;
  std::string text = headlineOf(*this);
  for (llvm::StringRef line : llvm::split(detail, '\n'))
    text += "\n  " + line.str();
  if (!command.empty())
    text += fmt::format("\nA reproducer has {} of the {} ops. Replay it with\n  {}", reducedOpCount,
                        opCount, command);
  return text;
}

Verdict verify(const Program &program, const NamedTensors &inputs, const Target &target,
               const VerifyOptions &options) {
  if (!target.otherIsas.empty())
    throw Error("verification takes one CPU at a time");
  lastStageOf(*program.module, options.compile.pipeline, target);
  Setup setup{target, options};
  Trial trial = trialOf(program, inputs, options.expected);

  options.compile.progress("verify");
  Clock::time_point start = Clock::now();
  Finding finding;
  if (options.findNan)
    finding = isolate([&](const Blame &blame) { return findNonFinite(trial, setup, blame); });
  if (finding.symptom != Symptom::NotFinite)
    finding = diagnose(trial, setup, Reach::Everything);
  if (finding.kind == Kind::Source && finding.symptom == Symptom::Error)
    throw Error("{}", finding.detail);
  if (options.findNan && !finding.isFault())
    finding.detail += "\nNo op yields NaN or infinity.";

  Verdict verdict{finding, "", countOps(program)};
  if (!finding.isFault() || finding.kind == Kind::Source || options.folder.empty())
    return verdict;
  try {
    OutputFolder folder(options.folder, program);
    options.compile.progress("reduce");
    Trial reduced = reduceFault(trial, finding, setup, Clock::now() - start);
    verdict.command = writeReproducer(reduced, setup, folder);
    verdict.reducedOpCount = countOps(reduced.load());
  } catch (const Error &error) {
    verdict.detail += fmt::format("\nThere is no reproducer: {}", error.what());
  }
  return verdict;
}

} // namespace plait
