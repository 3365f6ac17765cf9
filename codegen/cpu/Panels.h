#pragma once

#include "codegen/cpu/Tiles.h"

namespace plait {

/// The right operand of a product. It is read in place if it lies in whole panels, as packed
/// weights do, and is staged otherwise.
class Panels {
public:
  Panels(CpuKernel &kernel, Matrix matrix, const RegisterTile &tile);

  bool areInPlace() const { return place.has_value(); }
  /// Sets aside what `fetch` needs for up to `rows` rows.
  void reserve(const Expr &rows);
  /// `rows` rows of a panel, from row `first` on.
  Buffer fetch(const Expr &panel, const Expr &first, const Expr &rows) const;

  /// If the panels are in place: what tile number `tile` of `tiles` prefetches of those rows. With
  /// each taking a share, weights stream from memory at an even rate.
  std::optional<TileProduct::Prefetch> share(const Expr &panel, const Expr &first, const Expr &rows,
                                             const Expr &tile, const Expr &tiles) const;

  const Matrix matrix;
  const Expr count;

private:
  CpuKernel &kernel;
  RegisterTile tile;
  std::optional<Evaluator::Place> place;
  Buffer staged;
};

} // namespace plait
