// The GPU's schedule for kernels without a contraction. A team of threads shares each row, and a
// map's rows are single points. Neighbouring threads take neighbouring vectors of the loop that is
// contiguous in memory, which gives two arrangements of a block, here with teams of 4:
//
//   along rows: a norm, a matrix times a vector     across rows: pooling, sums of columns
//
//   thread  0 1 2 3 4 5 6 7                         thread  0 1 2 3 4 5 6 7
//   row     0 0 0 0 1 1 1 1                         row     0 1 0 1 0 1 0 1
//   member  0 1 2 3 0 1 2 3                         member  0 0 1 1 2 2 3 3
#include "codegen/LoopNest.h"
#include "codegen/Rows.h"
#include "codegen/cuda/GpuKernel.h"

namespace plait::cuda {
namespace {

/// The element size of the kernel's largest tensor.
int dominantElementBytes(KernelOp kernel) {
  auto tensors = llvm::to_vector(llvm::concat<Value>(kernel->getOperands(), kernel->getResults()));
  return bytesOf(dtypeOf(*std::ranges::max_element(
      tensors, {}, [](Value tensor) { return typeOf(tensor).getBytes().estimate(); })));
}

class RowEmitter {
public:
  explicit RowEmitter(GpuKernel &kernel)
      : kernel(kernel), code(kernel.code), plan(kernel.plan), nest(plan), outer(nest.outer),
        inner(nest.inner), laneLoop(nest.bestLaneLoop(kWarp)),
        isAlongRow(llvm::is_contained(inner, laneLoop)) {
    if (!laneLoop.constant()) {
      std::vector<Expr> &loops = isAlongRow ? inner : outer;
      std::erase(loops, laneLoop);
      loops.push_back(laneLoop);
    }
    lanes = chooseLanes();
    rows = product(vectorExtents(outer));
    positions = product(vectorExtents(inner));
    team = chooseTeam();
  }

  void emit() {
    // Across rows, a warp reads runs of at least a cache line.
    int fewestRows = isAlongRow ? 1 : kCacheLine / kVectorBytes;
    rowsInBlock = std::max(kSmallestBlock / team, fewestRows);
    kernel.setGrid(ceilDiv(rows, rowsInBlock), rowsInBlock * team);
    describe();
    Index place = kernel.split(kernel.thread,
                               isAlongRow ? Shape{rowsInBlock, team} : Shape{team, rowsInBlock});
    rowInBlock = place[isAlongRow ? 0 : 1];
    member = place[isAlongRow ? 1 : 0];

    Expr row = kernel.block * rowsInBlock + rowInBlock;
    Val exists = code.holds(rows - 1 - row);
    nest.definePoint(code);
    if (team == 1)
      code.when(exists, [&] {
        atPosition(outer, code.name(code.index(row), rows),
                   [&] { emitRow(kernel.evaluator, plan, alone()); });
      });
    else
      atPosition(outer, kernel.clamp(row, rows),
                 [&] { emitRow(kernel.evaluator, plan, inTeam(exists)); });
  }

private:
  static constexpr int kCacheLine = 128, kSmallestBlock = 128, kLargestBlock = 512;
  /// Unrolled steps have their loads in flight together, and keep a row in registers between
  /// passes.
  static constexpr int64_t kMostUnrolledSteps = 8, kFewSteps = 4, kLargestUnrolledWindow = 25;

  /// Enough threads to hide some latency on every multiprocessor.
  int64_t enoughThreads() const { return int64_t{kernel.target.multiprocessors} * 256; }

  void describe() const {
    if (inner.empty())
      kernel.launch.describe("map in vectors of {}", lanes);
    else
      kernel.launch.describe("rows of {}, in vectors of {} {}; teams of {}",
                             product(extentsOf(inner)), lanes,
                             isAlongRow ? "along each" : "across them", team);
  }

  int chooseLanes() const {
    constexpr int kMostLanes = 8;
    const Footprint &footprint = nest.footprint;
    auto isRegular = [&](const Expr &offset) {
      return !offset.dependsOn(laneLoop) || offset.strideOf(laneLoop) == 1;
    };
    if (plan.hero || !llvm::all_of(footprint.loads, isRegular) ||
        !llvm::all_of(footprint.stores, isRegular))
      return 1;
    int most = std::min(kVectorBytes / dominantElementBytes(kernel.op), kMostLanes);
    int64_t points = product(extentsOf(outer)).estimate();
    auto isTooWide = [&](int width) {
      auto isMasked = [&](const Expr &test) { return !isUniform(test, laneLoop, width); };
      return llvm::any_of(footprint.conditions, isMasked) ||
             (!isAlongRow && points / width < enoughThreads() / 2);
    };
    int width = widestVector(extentOf(laneLoop), most);
    while (width > 1 && isTooWide(width))
      width /= 2;
    return width;
  }

  int chooseTeam() const {
    if (plan.hero && !isa<ScatterOp>(plan.hero))
      return 1;
    int64_t length = positions.estimate();
    if (!isAlongRow && length <= kLargestUnrolledWindow)
      return 1;
    int largest = isAlongRow ? kLargestBlock : kLargestBlock * kVectorBytes / kCacheLine;
    auto isTooSmall = [&](int size) {
      if (isAlongRow && size < kWarp)
        return size < length;
      if (rows.estimate() * size < enoughThreads())
        return length > size * kFewSteps;
      return isAlongRow && length > size * kMostUnrolledSteps;
    };
    int size = 1;
    while (size < largest && isTooSmall(size))
      size *= 2;
    return size;
  }

  /// The extents of `loops`, with the lane loop's counted in vectors.
  Shape vectorExtents(ArrayRef<Expr> loops) const {
    Shape extents = extentsOf(loops);
    if (llvm::is_contained(loops, laneLoop))
      extents.back() = floorDiv(extents.back(), lanes);
    return extents;
  }

  /// Runs `body` with `loops` defined as the coordinates of vector number `position`.
  void atPosition(ArrayRef<Expr> loops, const Expr &position, Code::Body body) {
    Index coordinates = delinearize(position, vectorExtents(loops));
    auto run = [&] {
      for (auto [loop, coordinate] : llvm::zip(loops, coordinates))
        code.define(loop, coordinate);
      body();
    };
    if (!llvm::is_contained(loops, laneLoop)) {
      code.scope(run);
      return;
    }
    code.onLanes(coordinates.back() * lanes, lanes, lanes, [&](const Expr &lane) {
      coordinates.back() = lane;
      run();
    });
  }

  RowSchedule alone() {
    RowSchedule schedule;
    schedule.sweep = [this](Code::Body body) {
      emitLoops(code, inner, isAlongRow ? lanes : 1, kLargestUnrolledWindow, body);
    };
    schedule.lanes = lanes;
    schedule.steps = positions;
    if (isAlongRow)
      schedule.finish = combineLanes;
    return schedule;
  }

  RowSchedule inTeam(Val rowExists) {
    RowSchedule schedule;
    schedule.sweep = [this](Code::Body body) { sweepInTeam(body); };
    schedule.lanes = lanes;
    schedule.steps = ceilDiv(positions, team);
    schedule.isRepeat = [this] { return code.holds(unclamped - positions); };
    schedule.finish = [this](Combiner combiner, Val total) { return finish(combiner, total); };
    schedule.once = [this, rowExists](Code::Body body) {
      if (plan.hero) // A scatter updates what the whole team has copied.
        kernel.gpu.barrier();
      code.when(rowExists & code.holds(-member), body);
    };
    return schedule;
  }

  void sweepInTeam(Code::Body body) {
    Expr steps = ceilDiv(positions, team);
    int64_t group = kFewSteps;
    if (steps.constant() && steps != 0) // Groups of about one size repeat the fewest positions.
      group = ceilDiv(steps, ceilDiv(steps, kMostUnrolledSteps)).constantTerm();
    loopInGroups(code, steps, group, [&](const Expr &step) {
      unclamped = step * team + member;
      atPosition(inner, kernel.clamp(unclamped, positions), body);
    });
  }

  /// Combines a team's totals: with shuffles within each warp, then through shared memory.
  Val finish(Combiner combiner, Val total) {
    int spacing = isAlongRow ? 1 : rowsInBlock;
    int inWarp = std::clamp(kWarp / spacing, 1, team), warps = team / inWarp;
    total = isAlongRow ? combineLanes(combiner, total) : total;
    total = kernel.combineThreads(combiner, total, (inWarp - 1) * spacing);
    if (warps == 1)
      return total;

    kernel.releaseShared();
    int width = total.lanes();
    Buffer totals = kernel.shared(total.dtype(), int64_t{warps} * rowsInBlock * width);
    code.onLanes(rowInBlock * width, width, width, [&](const Expr &slot) {
      auto offset = [&](const Expr &warp) { return warp * rowsInBlock * width + slot; };
      code.store(totals, offset(floorDiv(member, inWarp)), total);
      kernel.gpu.barrier();
      total = code.load(totals, offset(0));
      for (int warp = 1; warp < warps; ++warp)
        total = combine(combiner, total, code.load(totals, offset(warp)));
    });
    return total;
  }

  GpuKernel &kernel;
  Code &code;
  const KernelPlan &plan;
  LoopNest nest;
  std::vector<Expr> outer, inner; // One of them ends in the lane loop, if there is any.
  Expr laneLoop;
  bool isAlongRow;
  int lanes = 1, team = 1, rowsInBlock = 1;
  Expr rows, positions; // In vectors, for the one with the lane loop.
  Expr rowInBlock, member;
  Expr unclamped; // The position that the current step of a sweep would have in an endless row.
};

} // namespace

void emitRows(GpuKernel &kernel) { RowEmitter(kernel).emit(); }

} // namespace plait::cuda
