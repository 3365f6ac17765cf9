// The part of a matrix product that one warp keeps in its registers, as f32.
#pragma once

#include "codegen/cuda/Tiles.h"

namespace plait::cuda {

class WarpSums {
public:
  virtual ~WarpSums() = default;
  /// Adds `lhs` times the transpose of `rhs`, over their first `depth` columns.
  virtual void add(const SharedTile &lhs, const SharedTile &rhs, int depth) = 0;
  virtual void spill(const SharedTile &to) = 0;
};

/// Multiplies halves on tensor cores. The sums are fragments of 16 rows by 8 columns. Of each, the
/// thread in lane `4*r + c` holds a vector of these elements:
///
///   (r, 2c)   (r, 2c + 1)   (r + 8, 2c)   (r + 8, 2c + 1)
class TensorCoreSums : public WarpSums {
public:
  /// Of the square of an operand that one instruction loads. It divides all sizes.
  static constexpr int kSide = 16;
  static constexpr int kFragmentColumns = 8;

  TensorCoreSums(GpuKernel &kernel, const Expr &lane, int rows, int columns);

  void add(const SharedTile &lhs, const SharedTile &rhs, int depth) override;
  /// One step along the depth, with a square of the left operand for each 16 rows.
  void addStep(ArrayRef<Val> lhs, const SharedTile &rhs);
  void spill(const SharedTile &to) override;

  /// Where one of this thread's four elements of a fragment is.
  Expr rowOf(size_t fragment, int element) const;
  Expr columnOf(size_t fragment, int element) const;

  /// In row-major order.
  std::vector<Slot> fragments;

private:
  Val loadSquare(const SharedTile &tile, bool isLhs);

  GpuKernel &kernel;
  int rows, columns;
  Index byQuad, byLine; // The lane as (r, c), and as the matrix and line that it points to.
};

/// Multiplies f32 exactly, with fused multiply-adds. The threads of the warp form a 4 by 8 grid.
class FmaSums : public WarpSums {
public:
  /// Of the depth. It fills a vector.
  static constexpr int kStep = 4;

  FmaSums(GpuKernel &kernel, const Expr &lane, int rows, int columns);

  void add(const SharedTile &lhs, const SharedTile &rhs, int depth) override;
  void spill(const SharedTile &to) override;

private:
  /// A thread's positions along the rows or the columns.
  struct Axis {
    int threads, count;
    Expr thread;
    int run = 1; ///< How many of them are neighbours.

    Expr at(int i) const { return (thread + i / run * threads) * run + i % run; }
  };

  Code &code;
  Axis rows, columns;
  std::vector<Slot> sums;
};

} // namespace plait::cuda
