#pragma once

#include "codegen/cpu/Tiles.h"

namespace plait {

/// The right operand of a product.
class Panels {
public:
  enum class Form : uint8_t {
    InPlace,  ///< It lies in whole panels, as packed weights do.
    Expanded, ///< It is computed from what lies so, as quantized weights are.
    Staged,   ///< It is anything else.
  };

  Panels(CpuKernel &kernel, Matrix matrix, const RegisterTile &tile);

  /// Sets aside what `fetch` needs for up to `rows` rows.
  void reserve(const Expr &rows);
  /// `rows` rows of a panel, from row `first` on.
  Buffer fetch(const Expr &panel, const Expr &first, const Expr &rows) const;
  /// For the expanded form: the step of a panel that starts at `row`, in registers.
  Val expand(const Expr &panel, const Expr &row) const;
  /// Where `fetch` puts what is not in place.
  const Buffer &scratch() const { return staged; }

  /// Unless they are staged: what tile number `tile` of `tiles` prefetches of those rows. With each
  /// taking a share, weights stream from memory at an even rate.
  std::optional<TileProduct::Prefetch> share(const Expr &panel, const Expr &first, const Expr &rows,
                                             const Expr &tile, const Expr &tiles) const;

  const Matrix matrix;
  const Expr count;
  const int group;
  Form form = Form::Staged;

private:
  Buffer startOf(const Expr &panel, const Expr &row) const;

  CpuKernel &kernel;
  RegisterTile tile;
  Evaluator::Place place; ///< Of the panels, or of the bulk of what they are expanded from.
  int64_t bytesPerStep = 0;
  Buffer staged;
};

} // namespace plait
