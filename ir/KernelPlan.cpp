#include "ir/KernelPlan.h"

#include "ir/Program.h"
#include "support/Error.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

#include <fmt/format.h>
#include <unordered_map>
#include <unordered_set>

namespace plait {
namespace {

using OpSet = llvm::SmallPtrSet<Operation *, 32>;

bool dependsOnAny(const Index &index, ArrayRef<Expr> variables) {
  return llvm::any_of(index, [&](const Expr &coordinate) {
    return llvm::any_of(variables, [&](const Expr &v) { return coordinate.dependsOn(v); });
  });
}

double estimateCount(ArrayRef<Expr> sizes) {
  double count = 1;
  for (const Expr &size : sizes)
    count *= static_cast<double>(size.estimate());
  return count;
}

/// Whether `op` gathers single elements, and not runs that a vector could load.
bool picksElements(Operation *op) {
  auto gather = dyn_cast<GatherOp>(op);
  return gather &&
         gather.getAxis() + std::ssize(gather.getIndices()) == typeOf(gather.getInput()).getRank();
}

/// In multiples of an addition.
double costOf(Operation *op) {
  if (op->hasTrait<Costly>() || picksElements(op))
    return 12;
  if (isa<ArgsortOp>(op))
    return 1000;
  return op->hasTrait<Pointwise>() || isa<GatherOp, ReduceOp, ConcatOp>(op) ? 1 : 0;
}

/// `index` with the coordinates that `op` reduces replaced by the variables in `inner`, if their
/// extents agree.
std::optional<Index> spreadOver(ReduceOp op, Index index, ArrayRef<Expr> inner) {
  for (int64_t axis : op.getAxes()) {
    const Expr &size = shapeOf(op.getInput())[axis];
    if (size != 1 && (inner.empty() || extentOf(inner.front()) != size))
      return std::nullopt;
    if (size != 1)
      index[axis] = inner.consume_front();
  }
  return inner.empty() ? std::optional(index) : std::nullopt;
}

/// Follows elements back through a group to memory, as the evaluator will, and fills in a plan.
class Tracer {
public:
  /// The loops around a read, outermost first, and the share of their iterations that reach it.
  struct Context {
    std::vector<Expr> loops;
    double share = 1;
    bool isInPrologue = false;
  };

  Tracer(llvm::function_ref<bool(Operation *)> contains, KernelPlan &plan)
      : contains(contains), plan(plan) {}

  void trace(const Element &element, const Context &context) {
    if (refusal || !seen.insert(element).second)
      return;
    Operation *op = element.value.getDefiningOp();
    if (!op || !contains(op)) {
      if (!context.isInPrologue)
        plan.footprint.loads.push_back(element.offset());
      plan.reads.push_back(element);
      return;
    }
    if (++visits[op] > kMostVisits && op->getNumOperands() > 0 && costOf(op) > 0)
      refusal = "an op would be written out at too many indices";
    evaluations[op] += iterations(element.index, context);

    if (op == plan.hero) {
      if (element.index != plan.point)
        refusal = "the result of a contraction or scan would be read away from where it is made";
    } else if (isa<MovementOp>(op)) {
      traceMovement(element, context);
    } else if (auto gather = dyn_cast<GatherOp>(op)) {
      traceGather(gather, element.index, context);
    } else if (auto reduce = dyn_cast<ReduceOp>(op)) {
      traceReduce(reduce, element, context);
    } else {
      for (Value operand : op->getOperands())
        trace({operand, element.index}, context);
    }
  }

  /// Traces an operand of the hero, which reads each element `repeats` times.
  void traceOperand(Value operand, double repeats) {
    bool isAtPoint = isa<ScanOp>(plan.hero);
    Index index =
        isAtPoint ? plan.point : variablesOver(shapeOf(operand), fmt::format("p{}_", ++lastId));
    trace({operand, index}, {index, repeats, !isAtPoint});
  }

  void addUpWork() {
    for (auto [op, count] : evaluations) {
      double needed = estimateCount(shapeOf(op->getResult(0)));
      plan.work += costOf(op) * count;
      plan.repeatedWork += costOf(op) * std::max(count - needed, 0.0);
    }
  }

  const char *refusal = nullptr;

private:
  static constexpr int kMostVisits = 8, kShortestVector = 8;

  /// Code that does not depend on the innermost loops is hoisted out of them, unless they are too
  /// short for a vector: then the lanes take the place of the innermost.
  static double iterations(const Index &index, const Context &context) {
    ArrayRef<Expr> loops = context.loops;
    while (!loops.empty() && !dependsOnAny(index, loops.back()))
      loops = loops.drop_back();
    if (!loops.empty() && estimateCount(extentsOf(
                              ArrayRef(context.loops).drop_front(loops.size()))) < kShortestVector)
      loops = context.loops;
    return context.share * estimateCount(extentsOf(loops));
  }

  void traceMovement(const Element &element, const Context &context) {
    std::vector<Source> sources = possibleSources(element);
    for (Source &source : sources) {
      Context narrowed = context;
      if (sources.size() > 1)
        narrowed.share *= std::min(1.0, estimateCount(shapeOf(source.value)) /
                                            std::max(estimateCount(shapeOf(element.value)), 1.0));
      if (!context.isInPrologue)
        llvm::append_range(plan.footprint.conditions, source.conditions);
      trace({source.value, std::move(source.index)}, narrowed);
    }
  }

  void traceGather(GatherOp op, const Index &index, const Context &context) {
    Index position = indexOfIndices(index, op.getAxis(), op.getIndices());
    for (Value indices : op.getIndices())
      trace({indices, position}, context);
    // A picked coordinate may be anything, and changes with the position in no regular way.
    Expr where = linearize(position, shapeOf(op.getIndices().front()));
    ArrayRef<Expr> sizes =
        ArrayRef(shapeOf(op.getInput())).slice(op.getAxis(), op.getIndices().size());
    Index picked = variablesOver(sizes, fmt::format("g{}_", ++lastId));
    for (auto [coordinate, size] : llvm::zip(picked, sizes))
      coordinate = min(coordinate * (where + 1), size - 1);
    trace({op.getInput(), indexThrough(index, op.getAxis(), op.getIndices(), picked)}, context);
  }

  void traceReduce(ReduceOp op, const Element &element, Context context) {
    if (isUnrolled(op)) {
      Index index = element.index;
      for (int64_t axis : op.getAxes()) {
        index[axis] = variablesOver(shapeOf(op.getInput())[axis], fmt::format("u{}_", ++lastId))[0];
        context.loops.push_back(index[axis]);
      }
      trace({op.getInput(), index}, context);
      return;
    }
    std::optional<Index> index = spreadOver(op, element.index, plan.inner);
    // Rows are reduced unconditionally, so the index must not be one that a condition guards.
    if (plan.hero || !index || dependsOnAny(element.index, plan.inner) || !isInBounds(element)) {
      refusal = plan.hero ? "a reduction cannot share the loops of a contraction, scan or sort"
                          : "a reduction does not run along the kernel's rows";
      return;
    }
    Element input{op.getInput(), *index};
    context = {plan.outer};
    llvm::append_range(context.loops, plan.inner);
    trace(input, context);
    plan.work += estimateCount(extentsOf(context.loops));
    plan.reductions.push_back({element, input, {}});
  }

  bool isInBounds(const Element &element) const {
    bool usesOnlyRows = true;
    for (const Expr &coordinate : element.index)
      coordinate.forEachAtom([&](const AtomRef &atom) {
        usesOnlyRows &=
            atom->kind != Atom::Kind::Variable || llvm::is_contained(plan.outer, Expr(atom));
      });
    auto isWithin = [](const Expr &coordinate, const Expr &size) {
      const Atom *atom = coordinate.asAtom();
      return (atom && atom->kind == Atom::Kind::Variable && atom->lhs == size) ||
             (provablyAtMost(0, coordinate) && provablyLess(coordinate, size));
    };
    return usesOnlyRows && std::ranges::equal(element.index, shapeOf(element.value), isWithin);
  }

  llvm::function_ref<bool(Operation *)> contains;
  KernelPlan &plan;
  std::unordered_set<Element, ElementHash> seen;
  llvm::DenseMap<Operation *, int> visits;
  llvm::MapVector<Operation *, double> evaluations;
  int lastId = 0;
};

/// Finds an index for each value that stands in a one-to-one relation to the domain or its rows.
class Placer {
public:
  Placer(ArrayRef<Operation *> ops, const KernelPlan &plan, Value anchor) : plan(plan) {
    // What follows the anchor is placed first, since a hero can be read at one index only.
    placed[anchor] = plan.point;
    for (int round = 0; round < 2; ++round) {
      for (Operation *op : ops)
        placeResult(op);
      for (Operation *op : llvm::reverse(ops))
        placeOperands(op);
    }
  }

  std::optional<Index> indexOf(Value value) const {
    if (auto found = placed.find(value); found != placed.end())
      return found->second;
    for (ArrayRef<Expr> variables : {ArrayRef(plan.point), ArrayRef(plan.outer)})
      if (Shape extents = extentsOf(variables); product(extents) == typeOf(value).getCount())
        return reshaped(variables, extents, shapeOf(value));
    return std::nullopt;
  }

private:
  static Index reshaped(ArrayRef<Expr> index, ArrayRef<Expr> from, ArrayRef<Expr> to) {
    return from == to ? index.vec() : delinearize(linearize(index, from), to);
  }

  void placeResult(Operation *op) {
    auto operand = llvm::find_if(op->getOperands(), [&](Value v) { return placed.contains(v); });
    if (operand == op->operand_end() || placed.contains(op->getResult(0)))
      return;
    Index index = placed[*operand];
    if (auto permute = dyn_cast<PermuteOp>(op)) {
      index = permuted(index, permute.getOrder());
    } else if (auto reshape = dyn_cast<ReshapeOp>(op)) {
      index = reshaped(index, shapeOf(*operand), reshape.getShape());
    } else if (auto reduce = dyn_cast<ReduceOp>(op)) {
      Index row = index;
      for (int64_t axis : reduce.getAxes())
        row[axis] = 0;
      if (dependsOnAny(row, plan.inner) || spreadOver(reduce, row, plan.inner) != index)
        return;
      index = row;
    } else if (!op->hasTrait<Pointwise>()) {
      return;
    }
    placed[op->getResult(0)] = std::move(index);
  }

  void placeOperands(Operation *op) {
    auto found = placed.find(op->getResult(0));
    if (found == placed.end() || !(op->hasTrait<Pointwise>() || isa<PermuteOp, ReshapeOp>(op)))
      return;
    Index index = found->second;
    if (auto movement = dyn_cast<MovementOp>(op))
      index = movement.getSources(0, index).front().index;
    for (Value operand : op->getOperands())
      placed.try_emplace(operand, index);
  }

  const KernelPlan &plan;
  llvm::DenseMap<Value, Index> placed;
};

/// Sets the plan's variables, and returns the value whose shape is the domain.
Value chooseDomain(KernelPlan &plan, ArrayRef<Operation *> ops, mlir::ValueRange outputs) {
  auto isLong = [](Operation *op) { return isa<ReduceOp>(op) && !isUnrolled(cast<ReduceOp>(op)); };
  Value anchor = outputs.back();
  SmallVector<int64_t> innerAxes;
  if (plan.hero) {
    anchor = plan.hero->getResult(0);
    if (auto scan = dyn_cast<ScanOp>(plan.hero))
      innerAxes = {scan.getAxis()};
    if (auto sort = dyn_cast<ArgsortOp>(plan.hero))
      innerAxes = {sort.getAxis()};
    if (auto scatter = dyn_cast<ScatterOp>(plan.hero))
      for (size_t i = 0; i < scatter.getIndices().size(); ++i)
        innerAxes.push_back(scatter.getAxis() + static_cast<int64_t>(i));
  } else if (const auto *reduce = llvm::find_if(ops, isLong); reduce != ops.end()) {
    anchor = (*reduce)->getOperand(0);
    llvm::append_range(innerAxes, cast<ReduceOp>(*reduce).getAxes());
  }
  plan.point = variablesOver(shapeOf(anchor), "d");
  for (auto [axis, variable] : llvm::enumerate(plan.point))
    if (!variable.constant())
      (llvm::is_contained(innerAxes, axis) ? plan.inner : plan.outer).push_back(variable);
  return anchor;
}

/// Whether `value` is weights that are stored small, for each kernel to expand as it reads them.
bool isExpandedWeights(Value value) {
  constexpr size_t kMostOps = 48;
  llvm::SmallSetVector<Value, 16> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next) {
    Operation *op = sources[next].getDefiningOp();
    if (!op || next == kMostOps ||
        !(isa<ParameterOp, ConstantOp>(op) || op->hasTrait<View>() || op->hasTrait<Pointwise>()))
      return false;
    sources.insert_range(op->getOperands());
  }
  return true;
}

/// How many times the hero reads each element of an operand: once for each tile of the other one.
double repeatsOf(mlir::OpOperand &operand, const Target &target) {
  Operation *hero = operand.getOwner();
  if (isa<WinogradOp>(hero)) // Its tiles overlap.
    return 2;
  if (!isa<MatmulOp>(hero) || (operand.getOperandNumber() == 1 && isExpandedWeights(operand.get())))
    return 1;
  double tile = target.device == Device::Cuda ? 64 : 512;
  Expr across = typeOf(hero->getResult(0)).getSize(operand.getOperandNumber() == 0 ? -1 : -2);
  return std::ceil(static_cast<double>(across.estimate()) / tile);
}

/// An epilogue has its lanes along the last axis. If a result does not, a transposing kernel would
/// store it faster.
double costOfScatteredStores(const KernelPlan &plan) {
  constexpr double kCostOfOne = 8;
  const Expr &lanes = plan.point.back();
  auto isScattered = [&](const Expr &offset) {
    return !lanes.constant() && offset.substitute(lanes, 1) - offset.substitute(lanes, 0) != 1;
  };
  return kCostOfOne * estimateCount(extentsOf(plan.point)) *
         static_cast<double>(llvm::count_if(plan.footprint.stores, isScattered));
}

/// Finds the costly elements that more than one pass over a row needs.
class ReuseFinder {
public:
  explicit ReuseFinder(KernelPlan &plan) : plan(plan) {}

  void run() {
    for (; pass < plan.reductions.size(); ++pass)
      visit(plan.reductions[pass].input);
    for (const Element &output : plan.outputs)
      visit(output);
  }

private:
  /// Returns whether computing the element is costly.
  bool visit(const Element &element) {
    Operation *op = element.value.getDefiningOp();
    if (!op || !dependsOnAny(element.index, plan.inner))
      return false;
    if (auto found = seen.find(element); found != seen.end()) {
      auto &[firstPass, isCostly] = found->second;
      if (isCostly && firstPass < pass) {
        plan.reductions[firstPass].reused.push_back(element);
        isCostly = false;
      }
      return isCostly;
    }
    bool isCostly = op->hasTrait<Costly>();
    if (op->hasTrait<Pointwise>()) {
      for (Value operand : op->getOperands())
        isCostly |= visit({operand, element.index});
    } else if (isa<MovementOp>(op)) {
      if (std::vector<Source> sources = possibleSources(element); sources.size() == 1)
        isCostly = visit({sources[0].value, sources[0].index});
    }
    seen[element] = {pass, isCostly};
    return isCostly;
  }

  KernelPlan &plan;
  size_t pass = 0;
  std::unordered_map<Element, std::pair<size_t, bool>, ElementHash> seen;
};

} // namespace

bool isUnrolled(ReduceOp op) {
  constexpr int64_t kLongestUnrolled = 4;
  Expr count = product(permuted(shapeOf(op.getInput()), op.getAxes()));
  return count.constant() && count.constantTerm() <= kLongestUnrolled;
}

bool isHero(Operation *op) {
  return op->hasTrait<Contraction>() || isa<ScanOp, ScatterOp, ArgsortOp>(op);
}

Footprint footprintOf(const Element &element) {
  KernelPlan plan;
  auto everything = [](Operation *) { return true; };
  Tracer(everything, plan).trace(element, {});
  return plan.footprint;
}

bool KernelPlan::isPerRow(const Element &element) const {
  return !dependsOnAny(element.index, inner);
}

std::variant<KernelPlan, Refusal> planKernel(ArrayRef<Operation *> ops, mlir::ValueRange outputs,
                                             const Target &target) {
  KernelPlan plan;
  auto heroes = llvm::filter_to_vector(ops, isHero);
  if (heroes.size() > 1)
    return Refusal{"a kernel has room for one contraction, scan, scatter or sort"};
  plan.hero = heroes.empty() ? nullptr : heroes.front();
  if (llvm::isa_and_present<ScatterOp, ArgsortOp>(plan.hero) &&
      !llvm::equal(outputs, plan.hero->getResults()))
    return Refusal{"a scatter or sort updates its result in memory"};
  if (llvm::isa_and_present<WinogradOp>(plan.hero) && target.device != Device::Cpu)
    return Refusal{"only a CPU has a schedule for Winograd's convolution"};

  Placer placer(ops, plan, chooseDomain(plan, ops, outputs));
  OpSet members(ops.begin(), ops.end());
  auto contains = [&](Operation *op) { return members.contains(op); };
  Tracer tracer(contains, plan);
  Tracer::Context context{plan.outer};
  llvm::append_range(context.loops, plan.inner);
  for (Value value : outputs) {
    std::optional<Index> index = placer.indexOf(value);
    if (!index)
      return Refusal{"the results differ in size"};
    Element &output = plan.outputs.emplace_back(value, *index);
    if (plan.hero && !plan.inner.empty() && plan.isPerRow(output))
      return Refusal{"a scan stores its results at each step, and not once for each row"};
    plan.footprint.stores.push_back(output.offset());
    tracer.trace(output, context);
  }
  if (plan.hero)
    for (mlir::OpOperand &operand : plan.hero->getOpOperands())
      tracer.traceOperand(operand.get(), repeatsOf(operand, target));
  if (tracer.refusal)
    return Refusal{tracer.refusal};
  tracer.addUpWork();
  if (target.device == Device::Cpu && plan.hero && plan.hero->hasTrait<Contraction>())
    plan.repeatedWork += costOfScatteredStores(plan);
  return plan;
}

KernelPlan planKernel(KernelOp kernel, const Target &target) {
  mlir::Block &body = *kernel.getBody();
  auto ops = llvm::to_vector(llvm::make_pointer_range(body.without_terminator()));
  auto outcome = planKernel(ops, body.getTerminator()->getOperands(), target);
  if (const auto *refusal = std::get_if<Refusal>(&outcome))
    throw Error("{}: cannot make a kernel, since {}", describe(kernel.getLoc()), refusal->reason);
  KernelPlan plan = std::get<KernelPlan>(std::move(outcome));
  ReuseFinder(plan).run();
  return plan;
}

} // namespace plait
