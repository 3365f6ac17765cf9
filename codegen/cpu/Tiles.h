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
#pragma once

#include "codegen/Matrix.h"
#include "codegen/cpu/CpuKernel.h"
#include "ir/RegisterTile.h"

namespace plait {

/// `buffer`, from `offset` on.
Buffer advance(Code &code, const Buffer &buffer, const Expr &offset);

/// The f32 elements between staged rows of this length: an odd number of cache lines, so that the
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

  Expr total, count;
  int64_t shortest, longest; ///< Bounds on the length of a part.
};

/// One tile's worth of work: result[r, c] = sum over d of lhs[r, d] * panel[d, c].
struct TileProduct {
  /// The address of a row of the left operand, given its number in the tile.
  std::function<Buffer(int)> lhsRow;
  /// Where a position along the depth is within such a row.
  std::function<Expr(const Expr &)> lhsOffset = [](const Expr &depth) { return depth; };
  Buffer panel;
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
  };
  std::optional<Prefetch> prefetch;

  /// Emits it for a tile of `rows` rows, which is one of `tiles`.
  void emit(Code &code, const RegisterTile &tile, const EvenParts &tiles, const Expr &rows) const;
};

/// Computes rows [begin, end) of `runs` runs of `runLength` columns, from run `firstRun` on, into
/// f32 rows that are `stride` apart. The last run ends with the matrix.
struct RowBlock {
  Expr begin, end, firstRun, runs, runLength, stride;
};
void stageRows(CpuKernel &kernel, const Matrix &matrix, const RowBlock &block,
               const Buffer &staged);

/// Computes `count` rows of panel number `panel`, from row `first` on, as f32.
void stagePanel(CpuKernel &kernel, const Matrix &matrix, const RegisterTile &tile,
                const Expr &panel, const Expr &first, const Expr &count, const Buffer &staged);

/// Starts to fetch what `emitEpilogue` will read and write there, for the product to hide the wait.
void prefetchEpilogue(CpuKernel &kernel, const RegisterTile &tile, const Expr &panel,
                      const Expr &begin, const Expr &end);

/// Computes and stores the kernel's outputs for rows [begin, end) of a panel of the hero's result.
/// `result` gives the hero's f32 elements, by row and by column within the panel.
void emitEpilogue(CpuKernel &kernel, const RegisterTile &tile, const Expr &panel, const Expr &begin,
                  const Expr &end, llvm::function_ref<Val(const Expr &, const Expr &)> result);

} // namespace plait
