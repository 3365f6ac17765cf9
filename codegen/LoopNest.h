#pragma once

#include "codegen/Code.h"
#include "ir/KernelPlan.h"

namespace plait {

/// The loops that suit a plan's accesses. Axes that are contiguous in every tensor become one loop,
/// and an axis that a reshape takes apart becomes several, so that offsets need no division.
class LoopNest {
public:
  explicit LoopNest(const KernelPlan &plan);

  /// Defines the plan's variables in terms of the loops', which the emitter then defines in turn.
  void definePoint(Code &code) const;
  /// An index that is made of the plan's variables, in terms of the loops'.
  Index inLoops(Index index) const;
  /// Whether the loops' variables are the only ones in `expr`.
  bool decides(const Expr &expr) const;

  /// The loop along which vectors of `lanes` elements cost least, or 0 if scalars cost less.
  Expr bestLaneLoop(int lanes) const;

  /// Variables, from the outermost loop to the innermost. The inner loops run within a row.
  std::vector<Expr> outer, inner;
  /// In terms of these variables.
  Footprint footprint;

private:
  void replace(const Expr &variable, const Expr &value);
  void split(std::vector<Expr> &loops);
  void merge(std::vector<Expr> &loops);
  Expr newLoop(const Expr &extent);

  std::vector<std::pair<Expr, Expr>> definitions;
  size_t reductions;
  int lastId = 0;
};

/// The length of the runs of `variable` within which nothing in `footprint` divides it, if that is
/// a proper divisor of its extent.
std::optional<Expr> runLength(const Expr &variable, const Footprint &footprint);

/// Whether some load is strided along `lanes` and contiguous along `loop`.
bool readsTransposed(const Footprint &footprint, const Expr &lanes, const Expr &loop);

/// Runs `body` at every value of `loops`, with the last on `lanes` lanes if that is more than 1.
/// Short loops are unrolled, up to `unrolling` copies of the body in all.
void emitLoops(Code &code, ArrayRef<Expr> loops, int lanes, int64_t unrolling, Code::Body body);

/// Defines `loops` as the coordinates of a flat `position`.
void defineFlat(Code &code, ArrayRef<Expr> loops, const Expr &position);

} // namespace plait
