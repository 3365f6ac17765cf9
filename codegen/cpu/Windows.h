// Pooling and depthwise convolution on a CPU. Neighbouring windows overlap, so several are done at
// once, and each element of the image and of the weights is loaded once for them all:
//
//   image     x0 x1 x2 x3 x4 x5
//   total 0   w0 w1 w2                 Each is a vector, of channels as a rule. Four windows take
//   total 1      w0 w1 w2              9 loads in place of 24.
//   total 2         w0 w1 w2
//   total 3            w0 w1 w2
#pragma once

#include "codegen/Evaluator.h"
#include "codegen/LoopNest.h"

namespace plait {

class SlidingWindows {
public:
  /// Looks for windows that overlap along one of the loops in `outer`.
  static std::optional<SlidingWindows> find(const KernelPlan &plan, const LoopNest &nest,
                                            ArrayRef<Expr> outer);

  /// The number of groups of windows along `slide`.
  Expr countGroups() const { return ceilDiv(extentOf(slide), together); }
  /// Emits one group, on the current lanes. All the other outer loops must be defined.
  void emitGroup(Evaluator &evaluator, const Expr &group) const;

  Expr slide;       ///< The outer loop along which the windows overlap.
  int64_t together; ///< The windows in a group.

private:
  SlidingWindows(const KernelPlan &plan, const LoopNest &nest, const Expr &slide, const Expr &tap);

  double shareOfLoads() const;
  void emit(Evaluator &evaluator, const Expr &first, int64_t count) const;
  void whetherOrNotClear(Evaluator &evaluator, Code::Body body) const;

  const KernelPlan *plan;
  const LoopNest *nest;
  Expr tap;   // The inner loop that runs the same way. It is unrolled.
  Expr image; // The offset of the load that they share, or 0.
};

} // namespace plait
