#include "codegen/cpu/Panels.h"

namespace plait {

Panels::Panels(CpuKernel &kernel, Matrix operand, const RegisterTile &tile)
    : matrix(std::move(operand)), count(ceilDiv(extentOf(matrix.column), tile.columns())),
      kernel(kernel), tile(tile), place(kernel.evaluator.locate(matrix.element)) {
  if (!place)
    return;
  Expr panel = variablesOver(count, "panel")[0], lane = kernel.code.variable(tile.columns());
  Expr offset = place->offset.substitute(matrix.column, panel * tile.columns() + lane);
  bool rowsFollow = extentOf(matrix.row) == 1 || offset.strideOf(matrix.row) == tile.columns();
  if (offset.strideOf(lane) != 1 || !rowsFollow || !provablyLess(offset, place->count))
    place.reset();
}

void Panels::reserve(const Expr &rows) {
  if (!place)
    staged = kernel.scratch(DType::F32, rows * tile.columns());
}

Buffer Panels::fetch(const Expr &panel, const Expr &first, const Expr &rows) const {
  if (!place) {
    stagePanel(kernel, matrix, tile, panel, first, rows, staged);
    return staged;
  }
  Expr offset = place->offset.substitute(matrix.column, panel * tile.columns());
  return advance(kernel.code, place->buffer, offset.substitute(matrix.row, first));
}

std::optional<TileProduct::Prefetch> Panels::share(const Expr &panel, const Expr &first,
                                                   const Expr &rows, const Expr &number,
                                                   const Expr &tiles) const {
  if (!place)
    return std::nullopt;
  Code &code = kernel.code;
  Expr bytes = ceilDiv(int64_t{tile.columns()} * bytesOf(place->buffer.dtype), tiles);
  if (!bytes.constant())
    bytes = code.name(code.index(bytes), Expr::kLargestSize);
  Buffer start{fetch(panel, first, rows).pointer, DType::U8};
  return TileProduct::Prefetch{advance(code, start, number * bytes * rows), bytes};
}

} // namespace plait
