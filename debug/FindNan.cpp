// An op that hands on a NaN or an infinity is not to blame for it, and an infinity that a model
// holds on purpose, as a mask does, is no fault. So this looks for the ops that make one.
#include "api/Resume.h"
#include "debug/Trial.h"
#include "ir/reference/Elements.h"

#include <cmath>
#include <fmt/ranges.h>

namespace plait {
namespace {

/// Each is worse than the one before.
enum class Oddity : uint8_t { Finite, Infinite, NaN };

Oddity oddityOf(double x) {
  return std::isnan(x) ? Oddity::NaN : std::isinf(x) ? Oddity::Infinite : Oddity::Finite;
}

const char *nameOf(Oddity oddity) { return oddity == Oddity::NaN ? "NaN" : "infinity"; }

Oddity worstOf(const Tensor &tensor) {
  Oddity worst = Oddity::Finite;
  if (isFloat(tensor.dtype()))
    for (double x : reference::read<double>(tensor))
      worst = std::max(worst, oddityOf(x));
  return worst;
}

/// The worst element of `result` that is worse than those that it is made of.
Oddity madeBy(Operation *op, ArrayRef<Tensor> operands, const Tensor &result) {
  Oddity worst = worstOf(result);
  if (worst == Oddity::Finite)
    return worst;
  if (!op->hasTrait<Pointwise>())
    return llvm::all_of(operands, [&](const Tensor &x) { return worstOf(x) < worst; })
               ? worst
               : Oddity::Finite;
  auto sources = llvm::map_to_vector(operands, reference::read<double>);
  Oddity made = Oddity::Finite;
  for (auto [i, y] : llvm::enumerate(reference::read<double>(result)))
    if (llvm::all_of(sources, [&](const auto &x) { return oddityOf(x[i]) < oddityOf(y); }))
      made = std::max(made, oddityOf(y));
  return made;
}

std::string showRange(const Tensor &tensor) {
  double low = NAN, high = NAN;
  for (double x : reference::read<double>(tensor)) {
    low = std::fmin(low, x);
    high = std::fmax(high, x);
  }
  return fmt::format("{} from {:.4g} to {:.4g}", tensor.dtype(), low, high);
}

/// Far enough for the arithmetic to be that of the compiled code, in which a norm of halves does
/// not overflow and the operands of a matmul may.
void lowerToPrecision(Program &program, const Setup &setup, const Blame &blame) {
  const Pipeline &pipeline = setup.options.compile.pipeline;
  const Stage *last = lastStageOf(*program.module, pipeline, setup.target);
  ArrayRef<Stage> left = pipeline.stages().drop_front(last ? last->number : 0);
  while (!left.empty() && left.back().name != "lower-precision")
    left = left.drop_back();
  for (const Stage &stage : left) {
    blame(Finding::Kind::Pass, stage.label);
    runStage(stage, *program.module, setup.target);
  }
  differentiate(program.main(), {});
}

class Search {
public:
  void visitInput(const std::string &name, const Tensor &tensor) {
    visitSource(fmt::format("input '{}'", name), tensor, true);
  }

  std::vector<Tensor> visit(Operation *op, ArrayRef<Tensor> operands, Evaluation evaluate) {
    std::vector<Tensor> results = evaluate(operands);
    if (auto weight = dyn_cast<ParameterOp>(op))
      visitSource(fmt::format("weight '{}'", weight.getKey().str()), results[0], true);
    else if (isa<ConstantOp>(op))
      visitSource(describe(op->getLoc()), results[0], false);
    else if (results.size() == 1 && !isa<KernelOp>(op) && !op->hasTrait<Hosted>())
      visitComputation(op, operands, results[0]);
    return results;
  }

  Finding conclude(ArrayRef<std::string> names, ArrayRef<Tensor> outputs) {
    std::vector<std::string> reached;
    for (auto [name, output] : llvm::zip_equal(names, outputs))
      if (worstOf(output) != Oddity::Finite)
        reached.push_back(fmt::format("'{}' has {}", name, nameOf(worstOf(output))));
    const std::vector<Origin> &origins = makers.empty() && !reached.empty() ? holders : makers;
    if (origins.empty())
      return {};
    std::string detail;
    for (const Origin &origin : origins)
      detail += fmt::format("{}{}: {}\n", detail.empty() ? "" : "then ", origin.place, origin.how);
    detail += reached.empty() ? "Every output is finite even so"
                              : fmt::format("Of the outputs, {}", fmt::join(reached, ", "));
    return {Finding::Symptom::NotFinite, Finding::Kind::Source, origins.front().place, detail};
  }

private:
  struct Origin {
    std::string place, how;
  };

  static void note(std::vector<Origin> &origins, Origin origin) {
    constexpr size_t kMostShown = 5;
    if (origins.size() < kMostShown &&
        std::ranges::count(origins, origin.place, &Origin::place) == 0)
      origins.push_back(std::move(origin));
  }

  /// A literal NaN is often the arm of a select that is not taken.
  void visitSource(const std::string &place, const Tensor &tensor, bool isData) {
    if (Oddity worst = worstOf(tensor); worst != Oddity::Finite)
      note(isData && worst == Oddity::NaN ? makers : holders,
           {place, fmt::format("holds {}", nameOf(worst))});
  }

  void visitComputation(Operation *op, ArrayRef<Tensor> operands, const Tensor &result) {
    if (Oddity made = madeBy(op, operands, result); made != Oddity::Finite)
      note(makers, {describe(op->getLoc()),
                    fmt::format("{} yields {} in {}, of {}", op->getName().stripDialect().str(),
                                nameOf(made), result.dtype(),
                                fmt::join(llvm::map_to_vector(operands, showRange), " and "))});
  }

  std::vector<Origin> makers, holders;
};

} // namespace

Finding findNonFinite(const Trial &trial, const Setup &setup, const Blame &blame) {
  Program program = trial.load();
  lowerToPrecision(program, setup, blame);
  blame(Finding::Kind::Source, "the interpreter");
  Search search;
  for (auto [name, input] : llvm::zip_equal(inputNames(program.main()), trial.inputs))
    search.visitInput(name, input);
  std::vector<Tensor> outputs = interpretModule(*program.module, program.parameters, trial.inputs,
                                                std::bind_front(&Search::visit, &search));
  return search.conclude(outputNames(program.main()), outputs);
}

} // namespace plait
