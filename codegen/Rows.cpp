#include "codegen/Rows.h"

#include "codegen/LoopNest.h"
#include "codegen/Sort.h"

namespace plait {
namespace {

/// Long sums of floats are kept in f64, which makes them at least as accurate as pairwise ones.
DType totalType(Combiner combiner, DType dtype, const Expr &steps) {
  constexpr int64_t kLongestFloatSum = 512;
  bool isLong = combiner == Combiner::Add && !provablyAtMost(steps, kLongestFloatSum);
  return isFloat(dtype) && isLong ? DType::F64 : accumulatorOf(dtype);
}

void runOnce(const RowSchedule &schedule, Code::Body body) {
  if (schedule.once)
    schedule.once(body);
  else
    body();
}

void emitScan(Evaluator &evaluator, const KernelPlan &plan, const RowSchedule &schedule,
              ScanOp op) {
  Slot total =
      startTotal(evaluator.code, op.getCombiner(), dtypeOf(op), schedule.lanes, schedule.steps);
  schedule.sweep([&] {
    total.set(evaluator.accumulate(op.getCombiner(), total.get(), {op.getInput(), plan.point}));
    evaluator.provide({op, plan.point}, convert(total.get(), dtypeOf(op)));
    evaluator.storeOutputs(plan);
  });
}

void emitScatter(Evaluator &evaluator, const KernelPlan &plan, const RowSchedule &schedule,
                 ScatterOp op) {
  Code &code = evaluator.code;
  const Buffer &result = evaluator.output(0);
  Element old{op.getInput(), plan.point};
  Val isApart = code.constant(DType::Bool, true);
  if (auto place = evaluator.locate(old); place && evaluator.mayOverwrite())
    isApart = isApart.with(code.builder().CreateICmpNE(place->buffer.pointer, result.pointer));
  code.when(isApart, [&] {
    schedule.sweep([&] { code.store(result, plan.outputs[0].offset(), evaluator.evaluate(old)); });
  });

  Index position = variablesOver(shapeOf(op.getIndices().front()), "s");
  Index update = ArrayRef(plan.point).take_front(op.getAxis());
  llvm::append_range(update, position);
  llvm::append_range(update,
                     ArrayRef(plan.point).drop_front(op.getAxis() + op.getIndices().size()));
  auto applyUpdate = [&] {
    evaluator.withCoordinates(
        op, op.getAxis(), op.getIndices(), position, [&](const Index &picked) {
          Expr offset =
              Element{op, indexThrough(update, op.getAxis(), op.getIndices(), picked)}.offset();
          Val given = widen(evaluator.evaluate({op.getUpdates(), update}));
          Val combined = combine(op.getCombiner(), widen(code.load(result, offset)), given);
          code.store(result, offset, convert(combined, result.dtype));
          return code.constant(result.dtype, 0);
        });
  };
  runOnce(schedule, [&] { emitLoops(code, position, 1, 1, applyUpdate); });
}

void emitReductions(Evaluator &evaluator, const KernelPlan &plan, const RowSchedule &schedule) {
  Code &code = evaluator.code;
  struct Kept {
    Element element;
    std::pair<Buffer, Expr> place;
  };
  std::vector<Kept> kept;
  auto sweep = [&](ArrayRef<Kept> earlier, Code::Body body) {
    schedule.sweep([&] {
      for (const auto &[element, place] : earlier)
        evaluator.provide(element, code.load(place.first, place.second));
      body();
    });
  };

  for (const KernelPlan::Reduction &reduction : plan.reductions) {
    size_t earlier = kept.size();
    if (schedule.keep)
      for (const Element &element : reduction.reused)
        kept.push_back({element, schedule.keep(dtypeOf(element.value))});
    auto op = reduction.result.value.getDefiningOp<ReduceOp>();
    Slot total = startTotal(code, op.getCombiner(), dtypeOf(op), schedule.lanes, schedule.steps);
    sweep(ArrayRef(kept).take_front(earlier), [&] {
      Val next = evaluator.accumulate(op.getCombiner(), total.get(), reduction.input);
      total.set(schedule.isRepeat ? select(schedule.isRepeat(), total.get(), next) : next);
      for (const auto &[element, place] : ArrayRef(kept).drop_front(earlier))
        code.store(place.first, place.second, evaluator.evaluate(element));
    });
    Val result = schedule.finish ? schedule.finish(op.getCombiner(), total.get()) : total.get();
    evaluator.provide(reduction.result, convert(result, dtypeOf(op)));
  }

  auto store = [&](bool perRow) {
    evaluator.storeOutputs(plan,
                           [&](const Element &output) { return plan.isPerRow(output) == perRow; });
  };
  if (!llvm::all_of(plan.outputs, [&](const Element &output) { return plan.isPerRow(output); }))
    sweep(kept, [&] { store(false); });
  runOnce(schedule, [&] { store(true); });
}

} // namespace

Slot startTotal(Code &code, Combiner combiner, DType dtype, int lanes, const Expr &steps) {
  return Slot(splat(neutralOf(code, combiner, totalType(combiner, dtype, steps)), lanes));
}

void emitRow(Evaluator &evaluator, const KernelPlan &plan, const RowSchedule &schedule) {
  if (!plan.hero)
    emitReductions(evaluator, plan, schedule);
  else if (auto scan = dyn_cast<ScanOp>(plan.hero))
    emitScan(evaluator, plan, schedule, scan);
  else if (auto sort = dyn_cast<ArgsortOp>(plan.hero))
    emitArgsort(evaluator, sort, plan.point);
  else
    emitScatter(evaluator, plan, schedule, cast<ScatterOp>(plan.hero));
}

} // namespace plait
