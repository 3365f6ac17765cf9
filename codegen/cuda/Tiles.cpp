#include "codegen/cuda/Tiles.h"

#include "ir/Literals.h"

namespace plait::cuda {
namespace {

/// Whether computing a matrix reads more tensors in order down its columns than along its rows.
bool isColumnMajor(const Matrix &matrix) {
  std::vector<Expr> loads = footprintOf(matrix.element).loads;
  auto countContiguous = [&](const Expr &variable) {
    return llvm::count_if(loads, [&](const Expr &offset) {
      return offset.substitute(variable, 1) - offset.substitute(variable, 0) == 1;
    });
  };
  return countContiguous(matrix.row) > countContiguous(matrix.column);
}

bool padsWithZeros(Value value) {
  auto pad = value.getDefiningOp<PadOp>();
  return pad && matchSplat(pad.getFill()) == 0;
}

} // namespace

ThreadShare::ThreadShare(GpuKernel &kernel, int lines, int piecesInLine)
    : code(kernel.code), across(std::min(piecesInLine, kernel.threads())),
      down(std::min(kernel.threads() / across, lines)), passes{lines / down, piecesInLine / across},
      hasShare(code.holds(across * down - 1 - kernel.thread)),
      place(kernel.split(kernel.thread, {down, across})) {}

void ThreadShare::forEach(int unrolling, Body body) const {
  int64_t count = product(passes).constantTerm();
  code.when(hasShare, [&] {
    loopInGroups(code, count, std::min<int64_t>(count, unrolling), [&](const Expr &number) {
      Index pass = delinearize(number, passes);
      body(pass[0] * down + place[0], pass[1] * across + place[1]);
    });
  });
}

TileLoader::TileLoader(GpuKernel &kernel, const Matrix &matrix, const Span &rows,
                       const Span &columns)
    : kernel(kernel), code(kernel.code), isTransposed(isColumnMajor(matrix)),
      matrix(isTransposed ? matrix.transposed() : matrix), lines(isTransposed ? columns : rows),
      along(isTransposed ? rows : columns), source(findSource()), width(chooseWidth()),
      share(kernel, lines.size, along.size / width) {}

std::optional<TileLoader::Source> TileLoader::findSource() const {
  Element element = matrix.element;
  std::vector<Expr> conditions;
  while (element.value.getDefiningOp<MovementOp>()) {
    std::vector<plait::Source> sources = possibleSources(element);
    if (sources.size() != 1 && !padsWithZeros(element.value))
      return std::nullopt;
    llvm::append_range(conditions, sources[0].conditions);
    element = {sources[0].value, sources[0].index};
  }
  std::optional<Evaluator::Place> place = kernel.evaluator.locate(element);
  return place ? std::optional(Source{*place, conditions}) : std::nullopt;
}

/// Whether pieces of this length are contiguous and aligned, and all padding or none.
bool TileLoader::canCopy(int elements) const {
  if (elements == 1)
    return true;
  Index parts = variablesOver({ceilDiv(extentOf(matrix.column), elements), elements}, "piece");
  Expr first =
      source->place.offset.substitute(matrix.column, parts[0] * elements + parts[1]) - parts[1];
  return !first.dependsOn(parts[1]) && mod(first, elements) == 0 &&
         llvm::all_of(source->conditions, [&](const Expr &condition) {
           return isUniform(condition, matrix.column, elements);
         });
}

int TileLoader::chooseWidth() {
  constexpr int kShortestCopy = 4;
  int widest = kVectorBytes / bytesOf(dtype());
  for (int elements = widest; source && elements * bytesOf(dtype()) >= kShortestCopy; elements /= 2)
    if (canCopy(elements))
      return elements;
  source.reset();
  return widestVector(extentOf(matrix.column), widest);
}

SharedTile TileLoader::tileIn(const Buffer &buffer, const Expr &number) const {
  return {buffer, number * size(), stride(), isTransposed};
}

void TileLoader::load(const SharedTile &tile) const {
  constexpr int kPiecesInFlight = 8;
  share.forEach(kPiecesInFlight, [&](const Expr &line, const Expr &piece) {
    Expr offset = tile.start + line * stride() + piece * width;
    if (source)
      copyPiece(tile.buffer, offset, lines.first + line, along.first + piece * width);
    else
      computePiece(tile.buffer, offset, lines.first + line, along.first + piece * width);
  });
}

void TileLoader::copyPiece(const Buffer &to, const Expr &offset, const Expr &line,
                           const Expr &first) const {
  code.define(matrix.row, line);
  code.define(matrix.column, first);
  Expr left = extentOf(matrix.column) - first;
  Val isInside = code.holds(extentOf(matrix.row) - 1 - line) & code.holds(left - 1);
  for (const Expr &condition : source->conditions)
    isInside = isInside & code.holds(condition);
  Val count = code.index(mod(left, width) == 0 ? width : min(left, width));
  kernel.gpu.copyAsync(
      code.address(to, offset), code.address(source->place.buffer, source->place.offset),
      width * bytesOf(dtype()), select(isInside, convert(count, DType::I32) * bytesOf(dtype()), 0));
}

void TileLoader::computePiece(const Buffer &to, const Expr &offset, const Expr &line,
                              const Expr &first) const {
  Expr rows = extentOf(matrix.row), pieces = floorDiv(extentOf(matrix.column), width);
  Expr piece = floorDiv(first, width);
  Val isInside = code.holds(rows - 1 - line) & code.holds(pieces - 1 - piece);
  code.define(matrix.row, kernel.clamp(line, rows));
  Expr start = kernel.clamp(piece, pieces) * width;
  code.onLanes(0, width, width, [&](const Expr &lane) {
    code.define(matrix.column, start + lane);
    code.store(to, offset + lane, select(isInside, kernel.evaluator.evaluate(matrix.element), 0));
  });
}

void streamTiles(GpuKernel &kernel, const Expr &step, const TileLoader &first,
                 const TileLoader &second,
                 llvm::function_ref<void(const SharedTile &, const SharedTile &)> use) {
  constexpr int64_t kMostStages = 4;
  Code &code = kernel.code;
  Expr steps = extentOf(step);
  int64_t stageBytes = (first.size() + second.size()) * bytesOf(first.dtype());
  int64_t fitting = std::min(kernel.freeSharedBytes() / stageBytes, kMostStages);
  int64_t stages = std::clamp<int64_t>(steps.constant().value_or(fitting), 1, fitting);
  // A stage is refilled one step after its use, if ever.
  int64_t ahead = provablyAtMost(steps, stages) ? stages : stages - 1;
  auto how = [](const TileLoader &loader) { return loader.isAsync() ? "copied" : "computed"; };
  kernel.launch.describe("{}-stage pipeline of {} and {} tiles", stages, how(first), how(second));
  const TileLoader *loaders[] = {&first, &second};
  auto buffers = llvm::map_to_vector(loaders, [&](const TileLoader *loader) {
    return kernel.shared(loader->dtype(), stages * loader->size());
  });

  auto atStep = [&](const Expr &number, llvm::function_ref<void(ArrayRef<SharedTile>)> body) {
    code.when(code.holds(number) & code.holds(steps - 1 - number), [&] {
      Expr current = code.name(code.index(number), steps);
      Expr stage = code.name(code.index(mod(current, stages)), stages);
      code.define(step, current);
      body({first.tileIn(buffers[0], stage), second.tileIn(buffers[1], stage)});
    });
  };
  // One loop both fills and drains the pipeline, since a short kernel waits for its own code too.
  code.loop(steps + ahead, [&](const Expr &turn) {
    code.when(code.holds(turn - ahead), [&] {
      kernel.gpu.awaitCopies(static_cast<int>(ahead) - 1);
      kernel.gpu.barrier();
    });
    atStep(turn, [&](ArrayRef<SharedTile> tiles) {
      for (bool isAsync : {true, false})
        for (auto [loader, tile] : llvm::zip(loaders, tiles))
          if (loader->isAsync() == isAsync)
            loader->load(tile);
    });
    kernel.gpu.commitCopies();
    atStep(turn - ahead, [&](ArrayRef<SharedTile> tiles) { use(tiles[0], tiles[1]); });
  });
}

void emitEpilogue(GpuKernel &kernel, const Span &rows, const Span &columns, int parts,
                  llvm::function_ref<void(const SharedTile &)> spill) {
  // With this padding, the 4 rows that half a warp spills at once cover all banks.
  constexpr int kPadding = 8, kVectorsInFlight = 4;
  Code &code = kernel.code;
  kernel.releaseShared();
  int stride = columns.size + kPadding;
  SharedTile sums{kernel.shared(DType::F32, int64_t{parts} * rows.size * stride), 0, stride};
  spill(sums);
  kernel.gpu.barrier();

  Element hero{kernel.plan.hero->getResult(0), kernel.plan.point};
  TensorType type = typeOf(hero.value);
  int lanes = widestVector(type.getSize(-1), kVectorBytes / bytesOf(DType::F32));
  ThreadShare share(kernel, rows.size, columns.size / lanes);
  share.forEach(kVectorsInFlight, [&](const Expr &line, const Expr &piece) {
    Expr row = kernel.clamp(rows.first + line, type.getSize(-2));
    Expr vector =
        kernel.clamp(floorDiv(columns.first, lanes) + piece, floorDiv(type.getSize(-1), lanes));
    code.define(hero.index[hero.index.size() - 2], row);
    code.onLanes(vector * lanes, lanes, lanes, [&](const Expr &column) {
      code.define(hero.index.back(), column);
      SharedTile here = sums.from(row - rows.first, column - columns.first);
      Val sum = code.load(here.buffer, here.start);
      for (int part = 1; part < parts; ++part)
        sum = sum + code.load(here.buffer, here.offset(part * rows.size, 0));
      kernel.evaluator.provide(hero, convert(sum, type.getDType()));
      Val isWanted = code.constant(DType::Bool, true);
      if (kernel.evaluator.mayOverwrite()) // Past the edge, a thread repeats the last elements.
        isWanted = code.holds(row - rows.first - line) &
                   code.holds(vector - floorDiv(columns.first, lanes) - piece);
      code.when(isWanted, [&] { kernel.evaluator.storeOutputs(kernel.plan); });
    });
  });
}

} // namespace plait::cuda
