#include "codegen/cpu/Tiles.h"

#include "codegen/LoopNest.h"
#include "support/Target.h"

#include <unordered_set>

namespace plait {
namespace {

constexpr int kUnrolling = 4;

void prefetchIntoL2(Code &code, llvm::Value *address) {
  llvm::IRBuilder<> &builder = code.builder();
  builder.CreateIntrinsic(llvm::Intrinsic::prefetch, {builder.getPtrTy()},
                          {address, /*write=*/builder.getInt32(0), /*locality=*/builder.getInt32(2),
                           /*data=*/builder.getInt32(1)});
}

/// The inner loop, for a number of rows that is known.
void emitMicrokernel(Code &code, const TileProduct &product, const RegisterTile &tile, int rows) {
  // A small tile sums alternate steps apart, to have enough multiply-adds in flight.
  constexpr int kInFlight = 8;
  int registers = rows * tile.vectors;
  int copies = std::clamp<int>(static_cast<int>(llvm::bit_floor<unsigned>(kInFlight / registers)),
                               1, kUnrolling);
  std::vector<Slot> sums;
  sums.reserve(static_cast<size_t>(copies) * registers);
  for (int i = 0; i < copies * registers; ++i)
    sums.emplace_back(splat(code.constant(DType::F32, 0), tile.lanes));
  auto lhs = llvm::map_to_vector(llvm::seq(rows), product.lhsRow);

  code.onLanes(0, tile.lanes, tile.lanes, [&](const Expr &lane) {
    auto step = [&](const Expr &depth, int copy) {
      auto panelRow = llvm::map_to_vector(llvm::seq(tile.vectors), [&](int vector) {
        return widen(code.load(product.panel, depth * tile.columns() + vector * tile.lanes + lane));
      });
      for (int row = 0; row < rows; ++row) {
        Val element = code.load(lhs[row], product.lhsOffset(depth));
        for (auto [vector, weights] : llvm::enumerate(panelRow)) {
          const Slot &sum = sums[(copy * rows + row) * tile.vectors + vector];
          sum.set(fma(element, weights, sum.get()));
        }
      }
    };
    auto prefetch = [&](const Expr &group) {
      const auto &[ahead, bytesPerStep] = *product.prefetch;
      int64_t most = int64_t{kUnrolling} * tile.columns() * bytesOf(product.panel.dtype);
      Expr bytes = bytesPerStep * kUnrolling;
      int64_t lines = llvm::divideCeil(bytes.constant().value_or(most), kCacheLine);
      for (int64_t line = 0; line < lines; ++line)
        prefetchIntoL2(code, code.address({ahead.pointer, DType::U8},
                                          group * bytes + floorDiv(bytes * line, lines)));
    };

    Expr groups = floorDiv(product.runLength, kUnrolling);
    code.loop(product.runs, [&](const Expr &run) {
      Expr start = run * product.runLength;
      code.loop(groups, [&](const Expr &group) {
        if (product.prefetch)
          prefetch(run * groups + group);
        for (int i = 0; i < kUnrolling; ++i)
          step(start + group * kUnrolling + i, i % copies);
      });
      code.loop(mod(product.runLength, kUnrolling),
                [&](const Expr &i) { step(start + groups * kUnrolling + i, 0); });
    });

    auto store = [&](bool adds) {
      for (int i = 0; i < registers; ++i) {
        Expr offset =
            product.resultStride * (i / tile.vectors) + i % tile.vectors * tile.lanes + lane;
        Val total = sums[i].get();
        for (int copy = 1; copy < copies; ++copy)
          total = total + sums[copy * registers + i].get();
        code.store(product.result, offset,
                   adds ? total + code.load(product.result, offset) : total);
      }
    };
    code.when(code.holds(product.accumulates), [&] { store(true); }, [&] { store(false); });
  });
}

/// Whether memory holds the matrix's columns, and not its rows, in one piece.
bool isTransposed(const Matrix &matrix) {
  return readsTransposed(footprintOf(matrix.element), matrix.column, matrix.row);
}

/// A loop that defines the matrix's row.
void forRows(Code &code, const Matrix &matrix, const Expr &begin, const Expr &end,
             Code::LoopBody body) {
  auto atRow = [&](const Expr &position) {
    code.define(matrix.row, position);
    body(position);
  };
  if (isTransposed(matrix))
    code.loopTransposing(begin, end, extentOf(matrix.row), atRow);
  else
    code.loop(begin, end, extentOf(matrix.row), atRow);
}

} // namespace

Buffer advance(Code &code, const Buffer &buffer, const Expr &offset) {
  return {code.address(buffer, offset), buffer.dtype, 1, buffer.isConstant};
}

Expr RowTiles::start(Code &code, const Expr &tile) const {
  return code.name(code.index(floorDiv(tile * rows, count)), rows + 1);
}

void TileProduct::emit(Code &code, const RegisterTile &tile, const RowTiles &tiles,
                       const Expr &rows) const {
  auto tallest = static_cast<int>(ceilDiv(tiles.rows, tiles.count).constant().value_or(tile.rows));
  auto shortest = static_cast<int>(floorDiv(tiles.rows, tiles.count).constant().value_or(1));
  std::function<void(int)> dispatch = [&](int height) {
    code.when(
        height == shortest ? code.constant(DType::Bool, true) : code.holds(rows - height),
        [&] { emitMicrokernel(code, *this, tile, height); }, [&] { dispatch(height - 1); });
  };
  dispatch(tallest);
}

void stageRows(CpuKernel &kernel, const Matrix &matrix, const RowBlock &block,
               const Buffer &staged) {
  Code &code = kernel.code;
  bool transposes = isTransposed(matrix);
  // A vector must not straddle two runs, or two pixels of a padded image.
  int lanes = (transposes ? 1 : 4) * kernel.nativeLanes();
  while (lanes > kernel.nativeLanes() && mod(block.runLength, lanes) != 0)
    lanes /= 2;
  auto forColumns = [&](Code::LoopBody body) {
    Expr columns = extentOf(matrix.column), runs = ceilDiv(columns, block.runLength);
    code.loop(block.firstRun, block.firstRun + block.runs, runs, [&](const Expr &run) {
      Expr start = run * block.runLength;
      code.forLanes(min(block.runLength, columns - start), lanes, [&](const Expr &i) {
        code.define(matrix.column, start + i);
        body((run - block.firstRun) * block.runLength + i);
      });
    });
  };
  auto copy = [&](const Expr &row, const Expr &column) {
    code.store(staged, (row - block.begin) * block.stride + column,
               widen(kernel.evaluator.evaluate(matrix.element)));
  };
  if (transposes)
    forColumns([&](const Expr &column) {
      forRows(code, matrix, block.begin, block.end, [&](const Expr &row) { copy(row, column); });
    });
  else
    forRows(code, matrix, block.begin, block.end,
            [&](const Expr &row) { forColumns([&](const Expr &column) { copy(row, column); }); });
}

void stagePanel(CpuKernel &kernel, const Matrix &matrix, const RegisterTile &tile,
                const Expr &panel, const Expr &first, const Expr &count, const Buffer &staged) {
  Code &code = kernel.code;
  int width = tile.columns();
  code.onVector(panel, extentOf(matrix.column), width, [&](const Expr &column) {
    code.define(matrix.column, column);
    forRows(code, matrix, first, first + count, [&](const Expr &row) {
      // Columns past the edge are zeros, since stale bits could be denormals, which are slow.
      Val elements =
          padLanes(code.onlyActive(widen(kernel.evaluator.evaluate(matrix.element)), 0), width, 0);
      code.onLanes((row - first) * width, width, width,
                   [&](const Expr &offset) { code.store(staged, offset, elements); });
    });
  });
}

void prefetchEpilogue(CpuKernel &kernel, const RegisterTile &tile, const Expr &panel,
                      const Expr &begin, const Expr &end) {
  Code &code = kernel.code;
  const Expr &column = kernel.plan.point.back(), &row = *(kernel.plan.point.end() - 2);
  std::vector<std::pair<Buffer, Expr>> places;
  std::unordered_set<Element, ElementHash> seen;
  std::function<void(const Element &)> findReads = [&](const Element &element) {
    Operation *op = element.value.getDefiningOp();
    if (!seen.insert(element).second)
      return;
    if (std::optional<Evaluator::Place> place = kernel.evaluator.locate(element)) {
      places.emplace_back(place->buffer, place->offset);
    } else if (op->hasTrait<Pointwise>()) {
      for (Value operand : op->getOperands())
        findReads({operand, element.index});
    }
  };
  for (auto [number, output] : llvm::enumerate(kernel.plan.outputs)) {
    places.emplace_back(kernel.evaluator.output(number), output.offset());
    findReads(output);
  }
  code.loop(begin, end, extentOf(row), [&](const Expr &position) {
    code.define(row, position);
    for (const auto &[buffer, offset] : places)
      for (int i = 0; i < tile.columns() && offset.dependsOn(row);
           i += kCacheLine / bytesOf(buffer.dtype))
        prefetchIntoL2(code,
                       code.address(buffer, offset.substitute(column, panel * tile.columns() + i)));
  });
}

void emitEpilogue(CpuKernel &kernel, const RegisterTile &tile, const Expr &panel, const Expr &begin,
                  const Expr &end, llvm::function_ref<Val(const Expr &, const Expr &)> result) {
  Code &code = kernel.code;
  Element hero{kernel.plan.hero->getResult(0), kernel.plan.point};
  TensorType type = typeOf(hero.value);
  code.onVector(panel, type.getSize(-1), tile.columns(), [&](const Expr &column) {
    code.define(hero.index.back(), column);
    code.loop(begin, end, type.getSize(-2), [&](const Expr &row) {
      code.define(hero.index[hero.index.size() - 2], row);
      Val sum = result(row - begin, mod(column, tile.columns()));
      kernel.evaluator.provide(hero, convert(sum, type.getDType()));
      kernel.evaluator.storeOutputs(kernel.plan);
    });
  });
}

} // namespace plait
