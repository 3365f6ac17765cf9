// How a group of ops becomes one loop nest. Fusion asks this whether a group can be a kernel and
// what it would cost, and the emitters follow the same answer.
//
// A layer norm of x[rows, 768] that also returns its mean has the plan
//
//   outer       i < rows
//   inner       j < 768
//   reductions  sum[i, 0] from x[i, j], then squares[i, 0] from centered[i, j]^2
//   outputs     y[i, j] at each point, and mean[i, 0] once for each row
//
// Nothing else needs planning: any other value is computed where it is read, at the index that the
// ops in between lead to.
#pragma once

#include "ir/Element.h"
#include "support/Target.h"

#include <variant>

namespace plait {

/// Whether a reduction is so short that it is written out wherever it is read.
bool isUnrolled(ReduceOp op);

/// Whether `op` needs loops of its own. A kernel has at most one such op: its hero.
bool isHero(Operation *op);

/// What some code reads from memory, and the conditions that it tests on the way.
struct Footprint {
  std::vector<Expr> loads, stores, conditions;
};

/// What computing `element` reads from the arguments of its kernel.
Footprint footprintOf(const Element &element);

struct KernelPlan {
  struct Reduction {
    Element result, input;
    /// Costly elements that this reduction is the first to need, and that are needed again.
    std::vector<Element> reused;
  };

  /// A contraction, scan, scatter or sort, or null. `point` is then an index of its result.
  Operation *hero = nullptr;
  /// One variable for each axis of the kernel's domain, or 0 where the size is 1.
  Index point;
  /// The variables of `point`. The inner ones are those that a row runs along.
  std::vector<Expr> outer, inner;
  /// The reductions of each row, in an order that respects their dependences.
  std::vector<Reduction> reductions;
  /// The kernel's results, in order. Each index is a one-to-one map from the domain or its rows.
  std::vector<Element> outputs;

  /// Everything but the hero's operands, unless that is a scan.
  Footprint footprint;
  /// The elements that are read from memory, for the hero too.
  std::vector<Element> reads;
  /// Operations on single elements, roughly: all of them, and those that separate kernels would not
  /// do.
  double work = 0, repeatedWork = 0;

  bool isPerRow(const Element &element) const;
};

/// Why a group cannot be one kernel.
struct Refusal {
  const char *reason;
};

/// Plans `ops`, which follow their operands and include the views and splats that they read.
std::variant<KernelPlan, Refusal> planKernel(ArrayRef<Operation *> ops, mlir::ValueRange outputs,
                                             const Target &target);
KernelPlan planKernel(KernelOp kernel, const Target &target);

} // namespace plait
