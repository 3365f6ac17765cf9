// The CPU's schedule for kernels without a contraction. Lanes run either along a row, which ends in
// a horizontal reduction, or across rows, as those of a pooling window do across channels.
#include "codegen/LoopNest.h"
#include "codegen/Rows.h"
#include "codegen/cpu/CpuKernel.h"
#include "codegen/cpu/Windows.h"

#include <set>

namespace plait {
namespace {

class RowEmitter {
public:
  explicit RowEmitter(CpuKernel &kernel)
      : kernel(kernel), code(kernel.code), plan(kernel.plan), nest(plan),
        laneLoop(nest.bestLaneLoop(kernel.nativeLanes())), outer(nest.outer), inner(nest.inner) {
    if (plan.hero && llvm::is_contained(inner, laneLoop))
      laneLoop = outer.empty() ? 0 : outer.back();
    if (llvm::isa_and_present<ArgsortOp>(plan.hero))
      laneLoop = 0;
    isAlongRow = llvm::is_contained(inner, laneLoop);
    std::erase(isAlongRow ? inner : outer, laneLoop);
    if (isAlongRow)
      inner.push_back(laneLoop);
    auto isCross = [&](const Expr &loop) {
      return readsTransposed(nest.footprint, laneLoop, loop);
    };
    if (auto cross = llvm::find_if(outer, isCross); cross != outer.end() && inner.empty()) {
      crossLoop = *cross;
      *cross = strip = Expr::variable("strip", ceilDiv(extentOf(crossLoop), kStrip));
    }
    if (!isAlongRow && laneLoop != 0)
      windows = SlidingWindows::find(plan, nest, outer);
    if (windows)
      *llvm::find(outer, windows->slide) = strip = Expr::variable("strip", windows->countGroups());
    lanes = chooseLanes();
  }

  void emit() {
    describe();
    Expr points = product(extentsOf(plan.point));
    kernel.setCycles(floorDiv(points * static_cast<int64_t>(workPerPoint()), kernel.nativeLanes()));

    // Units are points of the leading loops: no more of those than it takes to have enough.
    size_t leading = 0;
    int64_t units = 1;
    while (leading < outer.size() && units < kEnoughUnits)
      units *= extentOf(outer[leading++]).constant().value_or(1);
    std::vector<Expr> spread(outer.begin(), outer.begin() + static_cast<ptrdiff_t>(leading));

    Expr vectors = isAlongRow ? 1 : ceilDiv(extentOf(laneLoop), lanes), perUnit = vectors,
         chunk = 0;
    if (units < kEnoughUnits) {
      perUnit = ceilDiv(kPointsInUnit, lanes * std::max<int64_t>(rowLength().estimate(), 1));
      chunk = variablesOver(ceilDiv(vectors, perUnit), "chunk").front();
      spread.push_back(chunk);
    }

    kernel.forUnits(product(extentsOf(spread)), [&](const Expr &unit) {
      nest.definePoint(code);
      defineFlat(code, spread, unit);
      emitLoops(code, ArrayRef(outer).drop_front(leading), 1, 1, [&] {
        if (isAlongRow)
          emitRow(kernel.evaluator, plan, alongRow());
        else if (std::set<int64_t> edges = findEdges(); !edges.empty() && chunk == 0)
          emitInPieces(edges);
        else
          emitAcrossRows(chunk * perUnit, min((chunk + 1) * perUnit, vectors));
      });
    });
  }

private:
  static constexpr int64_t kStrip = 16; // Of a transposition: a cache line of f32.
  static constexpr int64_t kEnoughUnits = 48;
  static constexpr int64_t kPointsInUnit = 1024;
  static constexpr int64_t kLargestUnrolledWindow = 25;
  static constexpr int64_t kLongestKeptRow = 1 << 16;

  Expr rowLength() const { return product(extentsOf(inner)); }

  void describe() const {
    if (inner.empty())
      kernel.launch.describe("map, {} lanes along an axis of {}{}", lanes, extentOf(laneLoop),
                             crossLoop == 0 ? "" : ", transposed in registers");
    else if (windows)
      kernel.launch.describe("windows of {}, {} at a time, {} lanes across them", rowLength(),
                             windows->together, lanes);
    else
      kernel.launch.describe("rows of {}, {} lanes {}", rowLength(), lanes,
                             isAlongRow ? "along each" : "across them");
  }

  double workPerPoint() const {
    double points = static_cast<double>(product(extentsOf(plan.point)).estimate());
    size_t accesses = plan.footprint.loads.size() + plan.footprint.stores.size();
    return plan.work / std::max(points, 1.0) + static_cast<double>(std::min<size_t>(accesses, 8));
  }

  /// Several registers at once hide latency and spread the cost of addresses and conditions.
  int chooseLanes() const {
    constexpr double kLightWork = 12;
    std::optional<int64_t> extent = extentOf(laneLoop).constant();
    int widest =
        kernel.nativeLanes() * (extent && crossLoop == 0 && workPerPoint() <= kLightWork ? 4 : 2);
    if (windows) // Each of several windows needs registers for its total.
      widest = kernel.nativeLanes() * kernel.target.vectorRegisters / 16;
    if (!extent)
      return widest;
    while (widest > kernel.nativeLanes() && *extent % widest != 0 && *extent < int64_t{4} * widest)
      widest /= 2;
    return std::min<int>(
        widest, static_cast<int>(llvm::PowerOf2Ceil(std::clamp<int64_t>(*extent, 1, widest))));
  }

  RowSchedule alongRow() {
    RowSchedule schedule;
    schedule.sweep = [this](Code::Body body) { emitLoops(code, inner, lanes, 1, body); };
    schedule.lanes = lanes;
    schedule.steps =
        product(extentsOf(ArrayRef(inner).drop_back())) * ceilDiv(extentOf(laneLoop), lanes);
    schedule.finish = combineLanes;
    if (rowLength().estimate() <= kLongestKeptRow)
      schedule.keep = [this](DType dtype) {
        return std::pair(kernel.scratch(dtype, rowLength()), linearize(inner, extentsOf(inner)));
      };
    return schedule;
  }

  /// Emits the vectors in [begin, end) of the lane loop.
  void emitAcrossRows(const Expr &begin, const Expr &end) {
    code.loop(begin, end, ceilDiv(extentOf(laneLoop), lanes), [&](const Expr &vector) {
      code.onVector(vector, extentOf(laneLoop), lanes, [&](const Expr &position) {
        code.define(laneLoop, position);
        if (windows) {
          windows->emitGroup(kernel.evaluator, strip);
          return;
        }
        if (crossLoop == 0) {
          emitWindows();
          return;
        }
        Expr first = strip * kStrip, extent = extentOf(crossLoop);
        code.loopTransposing(first, min(first + kStrip, extent), extent, [&](const Expr &step) {
          code.define(crossLoop, step);
          emitInLanes(1);
        });
      });
    });
  }

  /// The ends of the pieces of a map's lane loop, if it has a few that come from different places.
  std::set<int64_t> findEdges() const {
    constexpr size_t kMostPieces = 8;
    std::optional<int64_t> extent = extentOf(laneLoop).constant();
    if (!extent || !plan.inner.empty() || plan.hero || crossLoop != 0)
      return {};
    std::set<int64_t> edges{*extent};
    for (const Expr &condition : nest.footprint.conditions)
      for (const Expr &edge : {laneLoop - condition, condition + laneLoop + 1})
        if (int64_t at = edge.constant().value_or(0); at > 0 && at < *extent)
          edges.insert(at);
    return edges.size() > 1 && edges.size() <= kMostPieces ? edges : std::set<int64_t>();
  }

  /// No vector then straddles two pieces of a concat or pad, so none needs a mask.
  void emitInPieces(const std::set<int64_t> &edges) {
    int64_t start = 0;
    for (int64_t edge : edges) {
      code.forLanes(edge - start, lanes, [&](const Expr &position) {
        code.define(laneLoop, position + start);
        emitInLanes(1);
      });
      start = edge;
    }
  }

  /// Most windows lie clear of the padding, and get a copy of the code that tests nothing.
  void emitWindows() {
    std::vector<Expr> assumed;
    Val isClear = code.constant(DType::Bool, true);
    for (const Expr &condition : plan.footprint.conditions)
      if (std::optional<Expr> least = leastOverWindow(condition)) {
        assumed.push_back(condition);
        isClear = ~any(~code.holds(*least)) & isClear;
      }
    code.when(
        isClear,
        [&] {
          kernel.evaluator.assume(assumed);
          emitInLanes(plan.reductions.size() == 1 ? kLargestUnrolledWindow : 1);
        },
        [&] { emitInLanes(1); });
  }

  /// Emits one row in each lane.
  void emitInLanes(int64_t unrolling) {
    RowSchedule schedule;
    schedule.sweep = [&](Code::Body body) { emitLoops(code, inner, 1, unrolling, body); };
    schedule.lanes = code.lanes();
    schedule.steps = rowLength();
    emitRow(kernel.evaluator, plan, schedule);
  }

  /// The least value of a condition within a row, if it varies there and that can be worked out.
  std::optional<Expr> leastOverWindow(Expr condition) const {
    bool isInWindow = false, isKnown = true;
    for (const Expr &variable : plan.inner) {
      std::optional<int64_t> stride = condition.strideOf(variable).value_or(variable).constant();
      if (!stride)
        return std::nullopt;
      isInWindow |= *stride != 0;
      condition = condition.substitute(variable, *stride < 0 ? extentOf(variable) - 1 : 0);
    }
    condition.forEachAtom([&](const AtomRef &atom) {
      isKnown &= atom->kind != Atom::Kind::Variable || llvm::is_contained(plan.outer, Expr(atom));
    });
    return isInWindow && isKnown ? std::optional(condition) : std::nullopt;
  }

  CpuKernel &kernel;
  Code &code;
  const KernelPlan &plan;
  LoopNest nest;
  Expr laneLoop;
  Expr crossLoop, strip; // If a load is transposed: its contiguous loop, which runs in strips.
  std::vector<Expr> outer, inner;        // The lane loop is the last of `inner`, or in neither.
  std::optional<SlidingWindows> windows; // Their groups are then the strips.
  bool isAlongRow;
  int lanes;
};

} // namespace

void emitRows(CpuKernel &kernel) { RowEmitter(kernel).emit(); }

} // namespace plait
