// First the program is compiled and run as a user would. If that goes wrong, the IR after each pass
// is interpreted, then each kernel is run alone, and last the decisions about memory, which the
// interpreter ignores, are undone.
#include "api/Compile.h"
#include "debug/Trial.h"
#include "ir/Arena.h"
#include "ir/Control.h"
#include "support/Error.h"

namespace plait {
namespace {

using Kind = Finding::Kind;
using Symptom = Finding::Symptom;
using mlir::func::FuncOp;

constexpr std::string_view kWholeProgram = "the compiled program";

/// Gives every result, and the arena of every body, memory that nothing else uses.
void shareNoMemory(FuncOp function, const Target &) {
  constexpr int64_t kAlignment = 256;
  if (!function.getOps<BindOp>().empty()) // One arena cannot hold what has no size yet.
    return;
  mlir::Builder builder(function);
  mlir::SymbolTableCollection tables;
  auto arenaOf = [](FuncOp each) { return each->getAttrOfType<ExprAttr>(kArenaAttr).getValue(); };
  Expr end = arenaOf(function);
  auto take = [&](const Expr &bytes) {
    return std::exchange(end, end + roundUp(bytes, kAlignment));
  };
  for (Operation &op : function.front()) {
    if (!op.hasAttr(kOffsetsAttr))
      continue;
    Shape offsets;
    for (Value result : op.getResults())
      offsets.push_back(take(typeOf(result).getBytes()));
    op.setAttr(kOffsetsAttr, builder.getAttr<ShapeAttr>(offsets));
    if (op.hasAttr(kCalleeArenaAttr))
      op.setAttr(kCalleeArenaAttr, builder.getAttr<ExprAttr>(end));
    for (FuncOp callee : calleesOf(&op, tables))
      take(arenaOf(callee));
  }
  function->setAttr(kArenaAttr, builder.getAttr<ExprAttr>(end));
}

class Examiner {
public:
  Examiner(const Trial &trial, const Setup &setup, const Blame &blame)
      : trial(trial), setup(setup), blame(blame), source(trial.load()),
        oracle(std::bind_front(&Examiner::interpretSource, this), outputNames(source.main()),
               setup.target.precision, setup.options.tolerance) {}

  Finding examineWhole() {
    std::vector<Tensor> outputs = compileAndRun(setup.options.compile, true);
    const NamedTensors &expected = setup.options.expected;
    Comparison asked =
        expected.empty() ? oracle.compare(outputs) : oracle.compare(outputs, expected);
    if (asked.matches)
      return {.detail = asked.text};
    if (!expected.empty() && oracle.compare(outputs).matches)
      return {Symptom::WrongAnswer, Kind::Source, "",
              asked.text + "\nThe interpreter agrees with the compiled program, so the difference "
                           "is in the import, the inputs or the expected values"};
    Finding part = examineParts(Reach::Everything);
    return part.isFault() ? part
                          : Finding{Symptom::WrongAnswer, Kind::Step, std::string(kWholeProgram),
                                    asked.text + "\nNo pass or kernel does so by itself"};
  }

  Finding examineParts(Reach reach) {
    oracle.reference(); // Bad inputs are not the compiler's fault.
    Program lowered = trial.load();
    Finding finding = checkPasses(lowered);
    if (!finding.isFault() && reach == Reach::Everything)
      finding = checkKernels(lowered, trial.inputs, setup, blame);
    if (!finding.isFault() && reach == Reach::Everything)
      finding = checkMemory();
    return finding;
  }

private:
  struct Version {
    std::string label;
    mlir::OwningOpRef<mlir::ModuleOp> module;
  };

  std::vector<Tensor> interpretSource(const Interceptor &interceptor) {
    blame(Kind::Pass, "differentiate");
    differentiate(source.main(), {});
    blame(Kind::Source, "the interpreter");
    return interpretModule(*source.module, source.parameters, trial.inputs, interceptor);
  }

  void blameStep(std::string_view step) const {
    bool isPass = llvm::any_of(setup.options.compile.pipeline.stages(),
                               [&](const Stage &stage) { return stage.label == step; });
    blame(isPass ? Kind::Pass : step == kObserveStep ? Kind::Source : Kind::Step, step);
  }

  std::vector<Tensor> compileAndRun(CompileOptions options, bool inPlace) const {
    options.progress = std::bind_front(&Examiner::blameStep, this);
    Executable executable = compile(trial.load(), setup.target, options);
    blame(Kind::Source, "loading"); // This machine may lack the target.
    auto model = std::make_shared<const Model>(std::move(executable), setup.options.makeBackend);
    blame(Kind::Step, kWholeProgram);
    return runCompiled(model, trial.inputs, setup.options.threads, inPlace);
  }

  Comparison compareVersion(const Version &version) {
    blame(Kind::Pass, version.label);
    try {
      return oracle.compare(interpretModule(*version.module, trial.parameters, trial.inputs));
    } catch (const Error &error) {
      return {false, error.what()};
    }
  }

  /// Leaves the program lowered.
  Finding checkPasses(Program &program) {
    std::vector<Version> versions;
    std::optional<mlir::OperationFingerPrint> before;
    Observer keeper{
        .beforePass = [&](const Stage &, const Snapshot &) { before.emplace(*program.module); },
        .afterPass =
            [&](const Snapshot &snapshot) {
              if (*before != mlir::OperationFingerPrint(*program.module))
                versions.push_back({std::string(snapshot.label()), program.module->clone()});
            }};
    runPasses(
        program, setup.target,
        {setup.options.compile.pipeline, {keeper}, std::bind_front(&Examiner::blameStep, this)});
    Comparison wrong = versions.empty() ? Comparison{true, ""} : compareVersion(versions.back());
    if (wrong.matches)
      return {};
    auto first =
        std::partition_point(versions.begin(), versions.end() - 1, [&](const Version &each) {
          Comparison comparison = compareVersion(each);
          if (!comparison.matches)
            wrong = comparison;
          return comparison.matches;
        });
    return {Symptom::WrongAnswer, Kind::Pass, first->label, wrong.text};
  }

  Finding checkMemory() {
    const Pipeline &pipeline = setup.options.compile.pipeline;
    CompileOptions options{.pipeline = pipeline, .backend = setup.options.compile.backend};
    options.pipeline.insertAfter(pipeline.stages().back().label,
                                 {"share-no-memory", shareNoMemory});
    if (oracle.compare(compileAndRun(options, true)).matches)
      return {Symptom::WrongAnswer, Kind::Pass, "plan-memory",
              "The answer is right if no two values share memory"};
    if (std::ranges::count(pipeline.stages(), "in-place", &Stage::name) > 0) {
      options.pipeline.drop("in-place");
      if (oracle.compare(compileAndRun(options, false)).matches)
        return {Symptom::WrongAnswer, Kind::Pass, "in-place",
                "The answer is right if nothing is updated in place"};
    }
    return {};
  }

  const Trial &trial;
  const Setup &setup;
  const Blame &blame;
  Program source;
  Oracle oracle;
};

} // namespace

Finding diagnose(const Trial &trial, const Setup &setup, Reach reach, unsigned seconds) {
  auto examineParts = [&](const Blame &blame) {
    return Examiner(trial, setup, blame).examineParts(reach);
  };
  if (reach == Reach::Passes)
    return isolate(examineParts, seconds);
  Finding whole = isolate(
      [&](const Blame &blame) { return Examiner(trial, setup, blame).examineWhole(); }, seconds);
  if (!whole.isFault() || whole.symptom == Symptom::WrongAnswer || whole.kind == Kind::Source)
    return whole;
  // What failed may only have been handed the fault of something before it.
  Finding part = isolate(examineParts, seconds);
  return part.isFault() ? part : whole;
}

} // namespace plait
