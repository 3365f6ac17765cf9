#include "codegen/cpu/Panels.h"

namespace plait {

Panels::Panels(CpuKernel &kernel, Matrix operand, const RegisterTile &tile)
    : matrix(std::move(operand)), count(ceilDiv(extentOf(matrix.column), tile.columns())),
      group(groupOf(dtypeOf(matrix.element.value))), kernel(kernel), tile(tile) {
  std::vector<Evaluator::Place> reads;
  if (!findReads(kernel.evaluator, matrix.element, reads) || reads.empty())
    return;
  Code &code = kernel.code;
  int width = tile.columns() * group;
  Expr panel = variablesOver(count, "panel")[0], lane = code.variable(width);
  Expr steps = floorDiv(extentOf(matrix.row), group), step = code.variable(steps);
  auto inPanel = [&](const Evaluator::Place &read) {
    Expr offset =
        read.offset.substitute(matrix.column, panel * tile.columns() + floorDiv(lane, group));
    return matrix.row.constant() ? offset
                                 : offset.substitute(matrix.row, step * group + mod(lane, group));
  };
  // The last panel is read whole.
  auto liesInPanels = [&](const Evaluator::Place &read) {
    Expr offset = inPanel(read);
    return offset.strideOf(lane) == 1 && provablyLess(offset, read.count);
  };
  if (!llvm::all_of(reads, liesInPanels))
    return;

  place = std::ranges::max(reads, {}, [](const auto &read) { return read.count.estimate(); });
  Expr offset = inPanel(place);
  int64_t bytes = bytesOf(place.buffer.dtype);
  if (kernel.evaluator.locate(matrix.element)) {
    if (steps == 1 || offset.strideOf(step) == width)
      form = Form::InPlace;
    bytesPerStep = width * bytes;
  } else if (auto span =
                 (offset.substitute(step, kExpandedSteps) - offset.substitute(step, 0)).constant();
             span > 0 && *span <= int64_t{kExpandedSteps} * width) {
    form = Form::Expanded;
    bytesPerStep = *span * bytes / kExpandedSteps;
  }
}

void Panels::reserve(const Expr &rows) {
  if (form != Form::InPlace)
    staged = kernel.scratch(accumulatorOf(dtypeOf(matrix.element.value)), rows * tile.columns());
}

Buffer Panels::startOf(const Expr &panel, const Expr &row) const {
  Expr offset = place.offset.substitute(matrix.column, panel * tile.columns());
  return advance(kernel.code, place.buffer, offset.substitute(matrix.row, row));
}

Val Panels::expand(const Expr &panel, const Expr &row) const {
  Code &code = kernel.code;
  int width = tile.columns() * group;
  Val elements;
  code.onLanes(0, width, width, [&](const Expr &lane) {
    code.define(matrix.column, panel * tile.columns() + floorDiv(lane, group));
    code.define(matrix.row, row + mod(lane, group));
    elements = kernel.evaluator.evaluate(matrix.element);
  });
  return elements;
}

Buffer Panels::fetch(const Expr &panel, const Expr &first, const Expr &rows) const {
  if (form == Form::InPlace)
    return startOf(panel, first);
  if (form == Form::Staged) {
    stagePanel(kernel, matrix, tile, panel, first, rows, staged);
    return staged;
  }
  Code &code = kernel.code;
  int width = tile.columns() * group;
  auto copy = [&](const Expr &step) {
    Val elements = widen(expand(panel, first + step * group));
    code.onLanes(step * width, width, width, [&](auto &at) { code.store(staged, at, elements); });
  };
  Expr steps = floorDiv(rows, group), turns = floorDiv(steps, kExpandedSteps);
  code.loop(turns, [&](const Expr &turn) {
    code.unrolled(kExpandedSteps, [&](const Expr &i) { copy(turn * kExpandedSteps + i); });
  });
  code.loop(turns * kExpandedSteps, steps, steps, copy);
  return staged;
}

std::optional<TileProduct::Prefetch> Panels::share(const Expr &panel, const Expr &first,
                                                   const Expr &rows, const Expr &number,
                                                   const Expr &tiles) const {
  if (form == Form::Staged)
    return std::nullopt;
  Code &code = kernel.code;
  Expr bytes = code.name(ceilDiv(bytesPerStep, tiles), Expr::kLargestSize);
  Buffer start{startOf(panel, first).pointer, DType::U8};
  return TileProduct::Prefetch{advance(code, start, number * bytes * floorDiv(rows, group)), bytes,
                               bytesPerStep};
}

} // namespace plait
