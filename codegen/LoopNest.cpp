#include "codegen/LoopNest.h"

namespace plait {
namespace {

template <typename F> auto everything(F &footprint) {
  using Item = std::remove_reference_t<decltype(footprint.loads[0])>;
  return llvm::concat<Item>(footprint.loads, footprint.stores, footprint.conditions);
}

/// The instructions that it takes to load `lanes` lanes along `loop`.
double costOfLoad(const Expr &offset, const Expr &loop, double lanes) {
  if (!offset.dependsOn(loop) || offset.strideOf(loop) == 1)
    return 1;
  auto last = static_cast<int64_t>(lanes) - 1;
  std::optional<int64_t> span =
      (offset.substitute(loop, last) - offset.substitute(loop, 0)).constant();
  bool isShuffled = span && std::abs(*span) <= kLongestShuffledStride * last;
  return isShuffled ? 2 + 2 * static_cast<double>(std::abs(*span)) / lanes : 1.5 * lanes;
}

/// Whether vectors along `loop` can cover several of its runs at once: each is a small power of
/// two, and only loads notice them.
bool spansRuns(const Expr &loop, const Expr &run, const Footprint &footprint) {
  auto isSmooth = [&](const Expr &expr) {
    return expr.strideOf(loop) == 1 || !expr.dependsOn(loop);
  };
  return (run == 2 || run == 4 || run == 8) && llvm::all_of(footprint.stores, isSmooth) &&
         llvm::all_of(footprint.conditions, isSmooth) && footprint.stores.back().dependsOn(loop) &&
         llvm::all_of(footprint.loads,
                      [&](const Expr &offset) { return costOfLoad(offset, loop, 16) < 8; });
}

} // namespace

std::optional<Expr> runLength(const Expr &variable, const Footprint &footprint) {
  Expr extent = extentOf(variable);
  std::optional<Expr> shortest;
  for (const Expr &expr : everything(footprint))
    expr.forEachAtom([&](const AtomRef &atom) {
      if (atom->kind != Atom::Kind::FloorDiv || atom->lhs.strideOf(variable) != 1)
        return;
      const Expr &run = atom->rhs;
      if (run != extent && mod(extent, run) == 0 && (!shortest || mod(*shortest, run) == 0))
        shortest = run;
    });
  return shortest;
}

bool readsTransposed(const Footprint &footprint, const Expr &lanes, const Expr &loop) {
  return !provablyLess(extentOf(loop), 4) && llvm::any_of(footprint.loads, [&](const Expr &offset) {
    return offset.dependsOn(lanes) && offset.strideOf(lanes) != 1 && offset.strideOf(loop) == 1;
  });
}

LoopNest::LoopNest(const KernelPlan &plan)
    : outer(plan.outer), inner(plan.inner), footprint(plan.footprint),
      reductions(plan.reductions.size()) {
  split(outer);
  // Loops follow the order of the last result in memory.
  auto stride = [&](const Expr &loop) {
    return std::abs(footprint.stores.back().strideOf(loop).value_or(0).estimate());
  };
  llvm::stable_sort(outer, [&](const Expr &a, const Expr &b) { return stride(a) > stride(b); });
  if (plan.hero) // The footprint of a scatter is not known, and a scan needs its order.
    return;
  merge(outer);
  split(inner);
  merge(inner);
}

Expr LoopNest::newLoop(const Expr &extent) {
  return Expr::variable("n" + std::to_string(++lastId), extent);
}

void LoopNest::replace(const Expr &variable, const Expr &value) {
  definitions.emplace_back(variable, value);
  for (Expr &expr : everything(footprint))
    expr = expr.substitute(variable, value);
}

void LoopNest::split(std::vector<Expr> &loops) {
  for (size_t i = 0; i < loops.size();) {
    std::optional<Expr> run = runLength(loops[i], footprint);
    if (!run || extentOf(loops[i]) == 0 || spansRuns(loops[i], *run, footprint)) {
      ++i;
      continue;
    }
    Expr high = newLoop(floorDiv(extentOf(loops[i]), *run)), low = newLoop(*run);
    replace(loops[i], high * *run + low);
    loops[i] = low;
    loops.insert(loops.begin() + static_cast<ptrdiff_t>(i), high);
  }
}

void LoopNest::merge(std::vector<Expr> &loops) {
  for (size_t i = loops.size(); i-- > 1;) {
    Expr high = loops[i - 1], low = loops[i], run = extentOf(low);
    auto isContiguous = [&](const Expr &expr) {
      std::optional<Expr> stride = expr.strideOf(low);
      return stride && !stride->dependsOn(high) && expr.strideOf(high) == *stride * run;
    };
    if (!llvm::all_of(everything(footprint), isContiguous))
      continue;
    Expr both = newLoop(extentOf(high) * run);
    replace(high, floorDiv(both, run));
    replace(low, mod(both, run));
    loops[i - 1] = both;
    loops.erase(loops.begin() + static_cast<ptrdiff_t>(i));
  }
}

void LoopNest::definePoint(Code &code) const {
  for (const auto &[variable, value] : definitions)
    code.define(variable, value);
}

Index LoopNest::inLoops(Index index) const {
  for (const auto &[variable, value] : definitions)
    for (Expr &coordinate : index)
      coordinate = coordinate.substitute(variable, value);
  return index;
}

bool LoopNest::decides(const Expr &expr) const {
  bool isDecided = true;
  expr.forEachAtom([&](const AtomRef &atom) {
    isDecided &= atom->kind != Atom::Kind::Variable ||
                 llvm::is_contained(llvm::concat<const Expr>(outer, inner), Expr(atom));
  });
  return isDecided;
}

Expr LoopNest::bestLaneLoop(int lanes) const {
  double rowLength = std::max<double>(static_cast<double>(product(extentsOf(inner)).estimate()), 1);
  // The cost of one element, in instructions.
  auto costAlong = [&](const Expr &loop) {
    double extent = std::max<double>(static_cast<double>(extentOf(loop).estimate()), 1);
    double used = std::min<double>(extent, lanes), perVector = 2;
    for (const Expr &offset : footprint.loads) {
      // Across rows, what is the same all along a row is loaded once for each.
      auto moves = [&](const Expr &step) { return step == loop || offset.dependsOn(step); };
      double share = llvm::any_of(inner, moves) ? 1 : 1 / rowLength;
      perVector += share * costOfLoad(offset, loop, used);
    }
    for (const Expr &offset : footprint.stores)
      perVector += !offset.dependsOn(loop) || offset.strideOf(loop) == 1 ? 1 : 2 * used;
    for (const Expr &condition : footprint.conditions)
      perVector += condition.dependsOn(loop) ? 1 : 0;
    if (llvm::is_contained(inner, loop))
      perVector += 6.0 * static_cast<double>(reductions) * used / extent;
    return perVector * std::ceil(extent / lanes) / extent;
  };
  Expr best = 0;
  for (const Expr &loop : llvm::concat<const Expr>(outer, inner))
    if (best == 0 || costAlong(loop) <= costAlong(best))
      best = loop;
  return best;
}

void emitLoops(Code &code, ArrayRef<Expr> loops, int lanes, int64_t unrolling, Code::Body body) {
  if (loops.empty()) {
    code.scope(body);
    return;
  }
  auto iteration = [&](const Expr &position) {
    code.define(loops.front(), position);
    emitLoops(code, loops.drop_front(), lanes, unrolling, body);
  };
  Expr extent = extentOf(loops.front());
  std::optional<int64_t> copies = product(extentsOf(loops)).constant();
  if (loops.size() == 1 && lanes > 1)
    code.forLanes(extent, lanes, iteration);
  else if (copies && *copies > 0 && *copies <= unrolling)
    code.unrolled(extent.constantTerm(), iteration);
  else
    code.loop(extent, iteration);
}

void defineFlat(Code &code, ArrayRef<Expr> loops, const Expr &position) {
  for (auto [loop, coordinate] : llvm::zip(loops, delinearize(position, extentsOf(loops))))
    code.define(loop, coordinate);
}

} // namespace plait
