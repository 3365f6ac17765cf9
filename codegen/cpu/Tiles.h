// The parts of a matrix product on a CPU, which matmul and attention put together.
//
//        depth                columns
//   ┌────────────┐      ┌────┬────┬────┐      ┌────┬────┬────┐
//   │ tile's rows│      │    │ p  │    │      │    │tile│    │    A tile stays in registers. Each
//   ├────────────┤  ×   │    │ a  │    │  =   ├────┼────┼────┤    step along the depth loads one
//   │            │      │    │ nel│    │      │    │    │    │    row of the panel, and broadcasts
//   └────────────┘      └────┴────┴────┘      └────┴────┴────┘    one element of each left row.
//
// An operand that memory does not already hold in this form is staged: the evaluator computes a
// block of it into scratch memory. That is how a convolution's windows and any prologue are fused.
//
// Small integers are multiplied in groups along the depth, so a step takes as many rows of the
// panel, which lie interleaved. See `groupOf`.
#pragma once

#include "codegen/Matrix.h"
#include "codegen/cpu/CpuKernel.h"
#include "ir/RegisterTile.h"

namespace plait {

/// `buffer`, from `offset` on.
Buffer advance(Code &code, const Buffer &buffer, const Expr &offset);

/// The elements between staged rows of this length: an odd multiple of 16, so that the
/// rows do not compete for the same sets.
inline Expr stagedStride(const Expr &length) { return roundUp(length + 16, 32) - 16; }

/// A number cut into the fewest parts of at most some length, as evenly as can be: rows into tiles,
/// or tiles into blocks.
struct EvenParts {
  explicit EvenParts(const Expr &total = 0, int64_t most = 1) : EvenParts(1, total, most) {}
  /// Cuts each of several runs in the same way.
  EvenParts(const Expr &runs, const Expr &length, int64_t most);

  /// Where a part starts, and `total` for part number `count`.
  Expr start(Code &code, const Expr &part) const;

  /// A lower bound on the length of the part from `begin` to `end`, which is a constant if it can
  /// be.
  Expr lengthOf(const Expr &begin, const Expr &end) const {
    return count.constant() ? shortest : end - begin;
  }

  Expr total, count;
  int64_t shortest, longest; ///< Bounds on the length of a part.
};

/// A word holds the 4-bit codes of so many steps, which are therefore unrolled together.
inline constexpr int kExpandedSteps = 8;

/// One tile's worth of work: result[r, c] = sum over d of lhs[r, d] * panel[d, c].
struct TileProduct {
  /// The address of a row of the left operand, given its number in the tile.
  std::function<Buffer(int)> lhsRow;
  /// Where a position along the depth is within such a row.
  std::function<Expr(const Expr &)> lhsOffset = [](const Expr &depth) { return depth; };
  /// Usually one. Several share the columns of the tile equally.
  SmallVector<Buffer, 1> panels;
  /// If set, it takes the place of `panels`, and computes the step at a position along the depth.
  std::function<Val(const Expr &)> expand;
  /// The depth is covered in runs, within which `lhsOffset` is linear.
  Expr runs = 1, runLength;
  Buffer result;
  Expr resultStride;
  /// If not negative, the product is added to what `result` holds.
  Expr accumulates = -1;
  /// Memory to fetch meanwhile.
  struct Prefetch {
    Buffer start;
    Expr bytesPerStep;
    int64_t mostBytesPerStep;
  };
  std::optional<Prefetch> prefetch;

  /// Emits it for a tile of `rows` rows, which is one of `tiles`.
  void emit(CpuKernel &kernel, const RegisterTile &tile, const EvenParts &tiles,
            const Expr &rows) const;
};

/// Computes rows [begin, end) of `runs` runs of `runLength` columns, from run `firstRun` on, into
/// rows that are `stride` apart. The last run ends with the matrix.
struct RowBlock {
  Expr begin, end, firstRun, runs, runLength, stride;
};
void stageRows(CpuKernel &kernel, const Matrix &matrix, const RowBlock &block,
               const Buffer &staged);

/// Computes `count` rows of panel number `panel`, from row `first` on. Halves become f32.
void stagePanel(CpuKernel &kernel, const Matrix &matrix, const RegisterTile &tile,
                const Expr &panel, const Expr &first, const Expr &count, const Buffer &staged);

/// The memory that the pointwise ops and views behind `element` read. Returns false if there is
/// more behind it.
bool findReads(const Evaluator &evaluator, const Element &element,
               std::vector<Evaluator::Place> &places);

/// Starts to fetch what `emitEpilogue` will read and write there, for the product to hide the wait.
void prefetchEpilogue(CpuKernel &kernel, const RegisterTile &tile, const Expr &panel,
                      const Expr &begin, const Expr &end);

/// Computes and stores the kernel's outputs for rows [begin, end) of a panel of the hero's result.
/// `result` gives the hero's sums, by row and by column within the panel.
void emitEpilogue(CpuKernel &kernel, const RegisterTile &tile, const Expr &panel, const Expr &begin,
                  const Expr &end, llvm::function_ref<Val(const Expr &, const Expr &)> result);

} // namespace plait
