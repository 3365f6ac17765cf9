#include "codegen/cpu/Tiles.h"

#include "codegen/LoopNest.h"
#include "codegen/cpu/Dot.h"
#include "support/Target.h"

#include <unordered_set>

namespace plait {
namespace {

constexpr int kUnrolling = 4;

/// Into L2, and if it is to be written, away from any other core that has it.
void prefetch(Code &code, llvm::Value *address, bool toWrite = false) {
  llvm::IRBuilder<> &builder = code.builder();
  builder.CreateIntrinsic(llvm::Intrinsic::prefetch, {builder.getPtrTy()},
                          {address, builder.getInt32(toWrite),
                           /*locality=*/builder.getInt32(toWrite ? 3 : 2),
                           /*data=*/builder.getInt32(1)});
}

/// The inner loop, for a number of rows that is known.
void emitMicrokernel(CpuKernel &kernel, const TileProduct &product, const RegisterTile &tile,
                     int rows) {
  Code &code = kernel.code;
  // A small tile sums alternate steps apart, to have enough multiply-adds in flight.
  constexpr int kInFlight = 8;
  int registers = rows * tile.vectors;
  int copies = std::clamp<int>(static_cast<int>(llvm::bit_floor<unsigned>(kInFlight / registers)),
                               1, kUnrolling);
  std::vector<Slot> sums;
  sums.reserve(static_cast<size_t>(copies) * registers);
  for (int i = 0; i < copies * registers; ++i)
    sums.emplace_back(splat(code.constant(product.result.dtype, 0), tile.lanes));
  auto lhs = llvm::map_to_vector(llvm::seq(rows), product.lhsRow);
  int group = groupOf(lhs.front().dtype), width = tile.lanes * group;
  Expr steps = floorDiv(product.runLength, group); // In a run.

  auto load = [&](const Buffer &buffer, const Expr &start, int count) {
    Val values;
    code.onLanes(start, count, count, [&](const Expr &at) { values = code.load(buffer, at); });
    return values;
  };
  auto step = [&](const Expr &number, int copy) {
    Expr depth = number * group;
    Val expanded = product.expand ? product.expand(depth) : Val();
    auto panelRow = llvm::map_to_vector(llvm::seq(tile.vectors), [&](int vector) {
      if (product.expand)
        return widen(sliceLanes(expanded, vector * width, width));
      int each = tile.vectors / static_cast<int>(product.panels.size());
      return widen(
          load(product.panels[vector / each], (number * each + vector % each) * width, width));
    });
    for (int row = 0; row < rows; ++row) {
      Val elements = load(lhs[row], product.lhsOffset(depth), group);
      for (auto [vector, weights] : llvm::enumerate(panelRow)) {
        const Slot &sum = sums[(copy * rows + row) * tile.vectors + vector];
        sum.set(addProducts(kernel.target, sum.get(), elements, weights));
      }
    }
  };
  // Memory delivers several streams faster than one.
  auto fetchAhead = [&](const Expr &turn) {
    const auto &[start, bytesPerStep, most] = *product.prefetch;
    Expr bytes = bytesPerStep * kUnrolling, all = bytesPerStep * product.runs * steps;
    int64_t streams = llvm::divideCeil(bytes.constant().value_or(most * kUnrolling), kCacheLine);
    for (int64_t stream = 0; stream < streams; ++stream)
      prefetch(code, code.address(start, floorDiv(all, streams) * stream +
                                             ceilDiv(bytes, streams) * turn));
  };

  // A short run is not worth a loop.
  int64_t length = steps.constant().value_or(INT64_MAX);
  int64_t unrolling = length > 0 && length < int64_t{3} * kUnrolling ? length
                      : product.expand                               ? kExpandedSteps
                                                                     : kUnrolling;
  Expr turns = floorDiv(steps, unrolling), rest = mod(steps, unrolling);
  code.loop(product.runs, [&](const Expr &run) {
    Expr start = run * steps;
    code.loop(turns, [&](const Expr &turn) {
      for (int i = 0; i < unrolling; ++i) {
        if (product.prefetch && i % kUnrolling == 0)
          fetchAhead(floorDiv(start + turn * unrolling + i, kUnrolling));
        step(start + turn * unrolling + i, i % copies);
      }
    });
    auto lastSteps = [&](const Expr &i) { step(start + turns * unrolling + i, 0); };
    if (rest.constant())
      code.unrolled(rest.constantTerm(), lastSteps);
    else
      code.loop(rest, lastSteps);
  });

  code.onLanes(0, tile.lanes, tile.lanes, [&](const Expr &lane) {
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

/// A costly epilogue is a long chain of instructions, so several rows take turns: as many as fit,
/// of the first number and then of the next. One that quantizes keeps few values at a time.
SmallVector<int, 2> rowsInTurn(const CpuKernel &kernel, const RegisterTile &tile) {
  mlir::Block &body = *kernel.plan.hero->getBlock();
  int few = kernel.target.vectorRegisters / 4 / tile.vectors;
  SmallVector<int, 2> counts;
  bool quantizes = !body.getOps<RoundOp>().empty();
  bool isCostly = llvm::any_of(body, [](Operation &op) { return op.hasTrait<Costly>(); });
  if (quantizes && !isCostly && isa<MatmulOp>(kernel.plan.hero))
    counts.push_back(tile.rows);
  if (quantizes || isCostly)
    counts.push_back(few);
  llvm::erase_if(counts, [](int count) { return count < 2; });
  return counts;
}

} // namespace

Buffer advance(Code &code, const Buffer &buffer, const Expr &offset) {
  return {code.address(buffer, offset), buffer.dtype, 1, buffer.isConstant};
}

EvenParts::EvenParts(const Expr &runs, const Expr &length, int64_t most)
    : total(runs * length), count(runs * ceilDiv(length, most)) {
  Expr parts = max(ceilDiv(length, most), 1);
  shortest = std::max<int64_t>(floorDiv(length, parts).constant().value_or(1), 1);
  longest = std::max(ceilDiv(length, parts).constant().value_or(most), shortest);
}

Expr EvenParts::start(Code &code, const Expr &part) const {
  return code.name(code.index(floorDiv(part * total, count)), total + 1);
}

void TileProduct::emit(CpuKernel &kernel, const RegisterTile &tile, const EvenParts &tiles,
                       const Expr &rows) const {
  Code &code = kernel.code;
  std::function<void(int)> dispatch = [&](int height) {
    code.when(
        height == tiles.shortest ? code.constant(DType::Bool, true) : code.holds(rows - height),
        [&] { emitMicrokernel(kernel, *this, tile, height); }, [&] { dispatch(height - 1); });
  };
  dispatch(static_cast<int>(tiles.longest));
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
  int group = groupOf(staged.dtype), width = tile.columns() * group;
  code.onVector(panel, extentOf(matrix.column) * group, width, [&](const Expr &position) {
    code.define(matrix.column, floorDiv(position, group));
    auto copy = [&](const Expr &step) {
      // Columns past the edge are zeros, since stale bits could be denormals, which are slow.
      Val elements =
          padLanes(code.onlyActive(widen(kernel.evaluator.evaluate(matrix.element)), 0), width, 0);
      code.onLanes(step * width, width, width,
                   [&](const Expr &offset) { code.store(staged, offset, elements); });
    };
    if (group == 1)
      return forRows(code, matrix, first, first + count, [&](auto &row) { copy(row - first); });
    code.loop(floorDiv(count, group), [&](const Expr &step) {
      code.define(matrix.row, first + step * group + mod(position, group));
      copy(step);
    });
  });
}

bool findReads(const Evaluator &evaluator, const Element &element,
               std::vector<Evaluator::Place> &places) {
  std::unordered_set<Element, ElementHash> seen;
  bool isAll = true;
  for (SmallVector<Element> pending{element}; !pending.empty();) {
    Element next = pending.pop_back_val();
    Operation *op = next.value.getDefiningOp();
    if (!seen.insert(next).second)
      continue;
    if (!op) {
      places.push_back(*evaluator.locate(next));
    } else if (op->hasTrait<Pointwise>()) {
      for (Value operand : op->getOperands())
        pending.push_back({operand, next.index});
    } else if (auto sources = isa<MovementOp>(op) ? possibleSources(next) : std::vector<Source>();
               sources.size() == 1) {
      pending.push_back({sources[0].value, sources[0].index});
    } else {
      isAll &= op->getNumOperands() == 0;
    }
  }
  return isAll;
}

void prefetchEpilogue(CpuKernel &kernel, const RegisterTile &tile, const Expr &panel,
                      const Expr &begin, const Expr &end) {
  Code &code = kernel.code;
  const Expr &column = kernel.plan.point.back(), &row = *(kernel.plan.point.end() - 2);
  std::vector<Evaluator::Place> places;
  for (auto [number, output] : llvm::enumerate(kernel.plan.outputs)) {
    places.push_back({kernel.evaluator.output(number), output.offset(), 0});
    findReads(kernel.evaluator, output, places);
  }
  code.loop(begin, end, extentOf(row), [&](const Expr &position) {
    code.define(row, position);
    for (const auto &[buffer, offset, count] : places)
      for (int i = 0; i < tile.columns() && offset.dependsOn(row);
           i += kCacheLine / bytesOf(buffer.dtype))
        prefetch(code, code.address(buffer, offset.substitute(column, panel * tile.columns() + i)),
                 !buffer.isConstant);
  });
}

void emitEpilogue(CpuKernel &kernel, const RegisterTile &tile, const Expr &panel, const Expr &begin,
                  const Expr &end, llvm::function_ref<Val(const Expr &, const Expr &)> result) {
  Code &code = kernel.code;
  Element hero{kernel.plan.hero->getResult(0), kernel.plan.point};
  TensorType type = typeOf(hero.value);
  code.onVector(panel, type.getSize(-1), tile.columns(), [&](const Expr &column) {
    code.define(hero.index.back(), column);
    auto emitRow = [&](const Expr &position) {
      Expr row = code.name(code.index(position), type.getSize(-2));
      code.define(hero.index[hero.index.size() - 2], row);
      Val sum = result(position - begin, mod(column, tile.columns()));
      kernel.evaluator.provide(hero, convert(sum, type.getDType()));
      kernel.evaluator.storeOutputs(kernel.plan);
    };
    Expr next = begin;
    for (int together : rowsInTurn(kernel, tile)) {
      Expr groups = floorDiv(end - next, together);
      code.loop(groups, [&](const Expr &group) {
        code.interleaved(together, [&](const Expr &i) { emitRow(next + group * together + i); });
      });
      next = next + groups * together;
    }
    code.loop(next, end, type.getSize(-2), emitRow);
  });
}

} // namespace plait
