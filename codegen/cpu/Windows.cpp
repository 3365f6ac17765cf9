#include "codegen/cpu/Windows.h"

#include "codegen/Rows.h"

#include <set>

namespace plait {
namespace {

/// As many windows as leave registers for the weights, in groups of about one size.
int64_t chooseGroupSize(const Expr &extent) {
  constexpr int64_t kMost = 8;
  int64_t windows = std::max<int64_t>(extent.constant().value_or(kMost - 1), 1);
  return llvm::divideCeilSigned(windows, llvm::divideCeilSigned(windows, kMost));
}

} // namespace

SlidingWindows::SlidingWindows(const KernelPlan &plan, const LoopNest &nest, const Expr &slide,
                               const Expr &tap)
    : slide(slide), together(chooseGroupSize(extentOf(slide))), plan(&plan), nest(&nest), tap(tap) {
  for (const Expr &offset : nest.footprint.loads)
    if (offset.strideOf(slide).value_or(0) != 0 && offset.strideOf(tap).value_or(0) != 0)
      image = offset;
}

double SlidingWindows::shareOfLoads() const {
  if (image == 0)
    return 1;
  int64_t taps = extentOf(tap).constantTerm();
  std::set<Expr, ExprLess> distinct;
  for (int64_t i = 0; i < together * taps; ++i)
    distinct.insert(*image.strideOf(slide) * (i / taps) + *image.strideOf(tap) * (i % taps));
  return static_cast<double>(distinct.size()) / static_cast<double>(together * taps);
}

std::optional<SlidingWindows> SlidingWindows::find(const KernelPlan &plan, const LoopNest &nest,
                                                   ArrayRef<Expr> outer) {
  constexpr int64_t kMostTaps = 31;
  auto isPerRow = [&](const Element &output) { return plan.isPerRow(output); };
  if (plan.hero || plan.reductions.size() != 1 || !llvm::all_of(plan.outputs, isPerRow))
    return std::nullopt;
  std::optional<SlidingWindows> best;
  double least = 1;
  for (const Expr &slide : llvm::reverse(outer))
    for (const Expr &tap : nest.inner)
      if (int64_t taps = extentOf(tap).constant().value_or(0); taps > 1 && taps <= kMostTaps)
        if (SlidingWindows windows(plan, nest, slide, tap); windows.shareOfLoads() < least) {
          least = windows.shareOfLoads();
          best = windows;
        }
  return best;
}

void SlidingWindows::emitGroup(Evaluator &evaluator, const Expr &group) const {
  Code &code = evaluator.code;
  Expr extent = extentOf(slide), whole = floorDiv(extent, together), rest = mod(extent, together);
  auto emitWhole = [&] {
    emit(evaluator, code.name(code.index(group), whole) * together, together);
  };
  auto emitRest = [&] {
    if (rest.constant())
      emit(evaluator, whole * together, rest.constantTerm());
    else
      code.loop(whole * together, extent, extent, [&](const Expr &i) { emit(evaluator, i, 1); });
  };
  code.when(code.holds(rest == 0 ? 0 : whole - 1 - group), emitWhole, emitRest);
}

/// Most lines of a window lie clear of the padding, and get a copy of the code that knows it.
void SlidingWindows::whetherOrNotClear(Evaluator &evaluator, Code::Body body) const {
  Code &code = evaluator.code;
  std::vector<Expr> assumed;
  Val isClear = code.constant(DType::Bool, true);
  for (const Expr &condition : nest->footprint.conditions)
    if (!condition.dependsOn(slide) && !condition.dependsOn(tap) && nest->decides(condition)) {
      assumed.push_back(condition);
      isClear = ~any(~code.holds(condition)) & isClear;
    }
  auto assuming = [&] {
    evaluator.assume(assumed);
    body();
  };
  code.when(isClear, assuming, body);
}

void SlidingWindows::emit(Evaluator &evaluator, const Expr &first, int64_t count) const {
  Code &code = evaluator.code;
  const KernelPlan::Reduction &reduction = plan->reductions.front();
  auto op = reduction.result.value.getDefiningOp<ReduceOp>();
  std::vector<Slot> totals;
  std::vector<std::pair<int64_t, int64_t>> steps; // A window and a tap.
  for (int64_t window = 0; window < count; ++window) {
    totals.push_back(startTotal(code, op.getCombiner(), dtypeOf(op), code.lanes(),
                                product(extentsOf(nest->inner))));
    for (int64_t position = 0; position < extentOf(tap).constantTerm(); ++position)
      steps.emplace_back(window, position);
  }
  // In the order of the image, each of its elements is in a register only briefly.
  std::ranges::stable_sort(steps, {}, [&](const auto &step) {
    return (*image.strideOf(slide) * step.first + *image.strideOf(tap) * step.second).estimate();
  });

  std::vector<Expr> lines = nest->inner;
  std::erase(lines, tap);
  Index index = nest->inLoops(reduction.input.index);
  emitLoops(code, lines, 1, 1, [&] {
    whetherOrNotClear(evaluator, [&] {
      for (auto [window, position] : steps) {
        Element element{reduction.input.value, index};
        for (Expr &coordinate : element.index)
          coordinate = coordinate.substitute(slide, first + window).substitute(tap, position);
        totals[window].set(evaluator.accumulate(op.getCombiner(), totals[window].get(), element));
      }
    });
  });
  code.interleaved(count, [&](const Expr &window) {
    code.define(slide, first + window);
    evaluator.provide(reduction.result, convert(totals[window.constantTerm()].get(), dtypeOf(op)));
    evaluator.storeOutputs(*plan);
  });
}

} // namespace plait
