// How tiles of matrices get into and out of a block's shared memory, for matmul and attention.
//
// Both operands of a product are seen as matrices whose columns are the depth, so one loader and
// one way to read fragments serve for either.
#pragma once

#include "codegen/Matrix.h"
#include "codegen/cuda/GpuKernel.h"

namespace plait::cuda {

/// A matrix in shared memory. It is made of lines, which are its rows unless it is transposed.
struct SharedTile {
  Buffer buffer;
  Expr start;
  int stride; ///< Between lines.
  bool isTransposed = false;

  Expr offset(const Expr &row, const Expr &column) const {
    return start + (isTransposed ? column * stride + row : row * stride + column);
  }
  /// The part that starts at this element.
  SharedTile from(const Expr &row, const Expr &column) const {
    return {buffer, offset(row, column), stride, isTransposed};
  }
};

/// The positions of a tile along one axis of a matrix, which may end before they do.
struct Span {
  Expr first;
  int size; ///< A power of two that divides `first`.
};

/// A thread's share of the pieces of a tile. Neighbouring threads take neighbouring pieces.
class ThreadShare {
public:
  ThreadShare(GpuKernel &kernel, int lines, int piecesInLine);

  using Body = llvm::function_ref<void(const Expr &line, const Expr &piece)>;
  void forEach(int unrolling, Body body) const;

private:
  Code &code;
  int across, down; // The threads that have a share, along a line and over lines.
  Shape passes;
  Val hasShare;
  Index place;
};

/// Fills a tile with a part of a matrix, and with zeros past its edges. What lies in memory, padded
/// with zeros or not, is copied asynchronously. The evaluator computes anything else, which is how
/// a prologue is fused.
class TileLoader {
public:
  TileLoader(GpuKernel &kernel, const Matrix &matrix, const Span &rows, const Span &columns);

  DType dtype() const { return dtypeOf(matrix.element.value); }
  bool isAsync() const { return source.has_value(); }
  /// The elements that a tile takes up.
  int64_t size() const { return int64_t{lines.size} * stride(); }
  /// Tile number `number` of those in `buffer`.
  SharedTile tileIn(const Buffer &buffer, const Expr &number = 0) const;
  void load(const SharedTile &tile) const;

private:
  struct Source {
    Evaluator::Place place;
    std::vector<Expr> conditions; ///< Where one is negative, the element is 0.
  };

  /// An odd number of vectors, so that the same place in 8 lines covers all banks.
  int stride() const { return along.size + kVectorBytes / bytesOf(dtype()); }
  std::optional<Source> findSource() const;
  bool canCopy(int elements) const;
  int chooseWidth();
  void copyPiece(const Buffer &to, const Expr &offset, const Expr &line, const Expr &first) const;
  void computePiece(const Buffer &to, const Expr &offset, const Expr &line,
                    const Expr &first) const;

  GpuKernel &kernel;
  Code &code;
  bool isTransposed;
  Matrix matrix; // Its rows are the tile's lines.
  Span lines, along;
  std::optional<Source> source;
  int width; // Of a piece, in elements.
  ThreadShare share;
};

/// Runs `use` on a tile of each of two operands for each value of `step`, a variable that their
/// spans depend on. Meanwhile, the tiles of the next few steps are loading.
void streamTiles(GpuKernel &kernel, const Expr &step, const TileLoader &first,
                 const TileLoader &second,
                 llvm::function_ref<void(const SharedTile &, const SharedTile &)> use);

/// Computes and stores the kernel's outputs for a tile of the hero's result. `spill` writes `parts`
/// f32 tiles, one below the other, whose sum that is. They pass through shared memory, so that
/// global memory is accessed in whole vectors and lines.
void emitEpilogue(GpuKernel &kernel, const Span &rows, const Span &columns, int parts,
                  llvm::function_ref<void(const SharedTile &)> spill);

} // namespace plait::cuda
