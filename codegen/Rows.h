// What a kernel without a contraction does at one point of its outer loops. The back ends differ
// only in how they spread a row over lanes and threads.
#pragma once

#include "codegen/Evaluator.h"

namespace plait {

struct RowSchedule {
  /// Runs a body at this thread's share of the row, with the plan's inner variables defined.
  std::function<void(Code::Body)> sweep;
  /// The length of the vectors that `sweep` gives its body, and the number of times that it runs
  /// it.
  int lanes = 1;
  Expr steps = 1;
  /// Whether the current point of the sweep is a second visit, which a reduction must not count.
  /// Empty if there are none.
  std::function<Val()> isRepeat;
  /// Combines the partial results of all the lanes and threads that share a row, and gives the
  /// total to each. Empty if none do.
  std::function<Val(Combiner, Val)> finish;
  /// Runs a body in only one of the threads that share a row. Empty if none do.
  std::function<void(Code::Body)> once;
  /// Gives memory for a value at each point of the row, and the offset of the current point. If it
  /// is empty, every pass computes what it needs again.
  std::function<std::pair<Buffer, Expr>(DType)> keep;
};

/// A running total that is wide enough to combine `steps` elements of `dtype` in each lane.
Slot startTotal(Code &code, Combiner combiner, DType dtype, int lanes, const Expr &steps);

/// Emits the reductions and the outputs of one row. With no inner loops, a row is a single point.
/// A scan needs a sweep that one thread makes in order, and a sort a row of one thread and lane.
void emitRow(Evaluator &evaluator, const KernelPlan &plan, const RowSchedule &schedule);

} // namespace plait
