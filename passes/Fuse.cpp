// Fusion, in two steps. First each node joins its post-dominator, with all that lies between them,
// so that no value of the group need be stored but the last. Then groups merge into kernels with
// several results: a producer with one of its consumers, or two readers of one tensor.
//
// Both go in program order, so a contraction claims the ops after it before they could join a later
// one as its prologue.
#include "ir/KernelPlan.h"
#include "ir/LateSizes.h"
#include "ir/Remarks.h"
#include "passes/DeadCode.h"
#include "passes/FusionGraph.h"
#include "passes/Partition.h"
#include "passes/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

namespace plait {
namespace {

/// Bounds on a kernel, which keep compile time linear and registers sufficient.
constexpr size_t kMostNodes = 96, kMostOutputs = 8, kMostInputs = 128;

constexpr Refusal kLoneSplit{
    "a split between them fused with neither, so its pieces are read in place"};

class Fuser {
public:
  Fuser(mlir::func::FuncOp function, const Target &target)
      : function(function), target(target), graph(function), partition(graph.nodes),
        repeatedWork(graph.nodes.size()), refusedProducers(graph.nodes.size()) {}

  void run() {
    std::vector<std::optional<int>> dominators = findPostDominators(graph.nodes);
    for (int node : allNodes())
      if (std::optional<int> dominator = dominators[node])
        joinPostDominator(node, *dominator);
    dissolveLoneSplits();
    for (int node : allNodes())
      for (int producer : partition.producersOf(node))
        if (std::optional<Refusal> refusal = tryToMerge({producer, node}))
          refusedProducers[node].emplace_back(graph.ops[producer], *refusal);
    for (const auto &[tensor, readers] : graph.readers)
      mergeSiblings(tensor, readers);
    outline();
  }

private:
  llvm::iota_range<int> allNodes() const { return llvm::seq(static_cast<int>(graph.nodes.size())); }

  /// A GPU copies a contraction's operands straight from memory, so they had better be rounded by
  /// the kernel that makes them. If that cannot be, the second step still makes a prologue.
  bool prefersProducer(int node, int dominator) const {
    return target.device == Device::Cuda && isa<CastOp>(graph.ops[node]) &&
           graph.ops[dominator]->hasTrait<Contraction>();
  }

  void joinPostDominator(int node, int dominator) {
    if (partition.groupOf(node) == partition.groupOf(dominator) || prefersProducer(node, dominator))
      return;
    llvm::SetVector<int> between;
    between.insert(dominator);
    between.insert(node);
    for (size_t next = 1; next < between.size(); ++next) {
      const std::vector<int> &consumers = graph.nodes[between[next]].consumers;
      if (between.size() > kMostNodes || consumers.size() > kMostNodes)
        return;
      between.insert(consumers.begin(), consumers.end());
    }
    tryToMerge(between.getArrayRef());
  }

  /// A split that fused with nothing would only copy. Its users can read the pieces in place.
  void dissolveLoneSplits() {
    for (int node : allNodes()) {
      auto isDissolved = [&](int producer) { return graph.isDissolved(producer); };
      if (isa<SplitOp>(graph.ops[node]) && !graph.nodes[node].isOutput &&
          partition.membersOf(partition.groupOf(node)).size() == 1 &&
          llvm::none_of(partition.producersOf(node), isDissolved))
        graph.dissolve(node);
    }
  }

  /// A contraction gains nothing from a sibling, since it reads its operands in loops of their own.
  void mergeSiblings(Value tensor, ArrayRef<int> readers) {
    if (typeOf(tensor).getCount() == 1)
      return;
    std::optional<int> previous;
    for (int reader : readers)
      if (!isHosted(reader) && countHeroes(partition.membersOf(partition.groupOf(reader))) == 0) {
        if (previous)
          tryToMerge({*previous, reader});
        previous = reader;
      }
  }

  bool isHosted(int node) const { return graph.ops[node]->hasTrait<Hosted>(); }

  size_t countHeroes(ArrayRef<int> members) const {
    return llvm::count_if(members, [&](int node) { return isHero(graph.ops[node]); });
  }

  std::optional<Refusal> tryToMerge(ArrayRef<int> nodes) {
    llvm::SmallSetVector<int, 8> parts;
    std::vector<int> members;
    for (int node : nodes)
      if (parts.insert(partition.groupOf(node)))
        llvm::append_range(members, partition.membersOf(parts.back()));
    if (parts.size() < 2)
      return std::nullopt;
    if (std::optional<Refusal> refusal = screen(members))
      return refusal;
    return partition.merge(parts.getArrayRef(), [&]() -> std::optional<Refusal> {
      std::variant<double, Refusal> outcome = assess(parts.getArrayRef(), members);
      if (const auto *refusal = std::get_if<Refusal>(&outcome))
        return *refusal;
      repeatedWork[parts.front()] = std::get<double>(outcome);
      return std::nullopt;
    });
  }

  /// The refusals that need no plan.
  std::optional<Refusal> screen(ArrayRef<int> members) const {
    if (llvm::any_of(members, [&](int node) { return isHosted(node); }))
      return Refusal{kControlReason};
    if (llvm::any_of(members, [&](int node) { return graph.isDissolved(node); }))
      return kLoneSplit;
    if (countHeroes(members) > 1)
      return Refusal{
          "each has a contraction, scan, scatter or sort, and a kernel has room for one"};
    if (members.size() > kMostNodes)
      return Refusal{"the kernel would have too many ops"};
    return std::nullopt;
  }

  /// The work that a merged group would repeat, if it can be a kernel and that pays.
  std::variant<double, Refusal> assess(ArrayRef<int> parts, ArrayRef<int> members) const {
    // In operations on one element: a trip through memory, and a launch.
    constexpr double kTrip = 4;
    double allowance = target.device == Device::Cuda ? 1 << 20 : 1 << 12;
    for (int part : parts)
      allowance += repeatedWork[part];
    for (int node : members) {
      auto isInside = [&](int other) {
        return llvm::is_contained(parts, partition.groupOf(other));
      };
      auto isBrought = [&](int other) {
        return isInside(other) && partition.groupOf(other) != partition.groupOf(node);
      };
      const std::vector<int> &consumers = graph.nodes[node].consumers;
      if (isa<MaterializeOp>(graph.ops[node]) && llvm::any_of(consumers, isInside))
        return Refusal{"an earlier step asked for the value to lie in memory"};
      if (llvm::any_of(consumers, isBrought))
        allowance += kTrip * static_cast<double>(
                                 typeOf(graph.ops[node]->getResult(0)).getCount().estimate());
    }

    FusionGraph::Group group = graph.describe(members);
    if (group.outputs.size() > kMostOutputs || group.inputs.size() > kMostInputs)
      return Refusal{"the kernel would have too many operands or results"};
    auto outcome = planKernel(group.ops, group.outputs, target);
    if (const auto *refusal = std::get_if<Refusal>(&outcome))
      return *refusal;
    double repeated = std::get<KernelPlan>(outcome).repeatedWork;
    if (repeated > allowance)
      return Refusal{
          "repeated work or scattered stores would cost more than the trip through memory"};
    return repeated;
  }

  void outline() {
    std::vector<std::pair<int, FusionGraph::Group>> groups;
    for (int group : partition.schedule()) {
      FusionGraph::Group described = graph.describe(partition.membersOf(group));
      if (partition.membersOf(group).size() > 1 || isHosted(group))
        groups.emplace_back(group, std::move(described));
      else // The pieces of a lone split may differ in size, and then have no loops in common.
        for (Value piece : described.outputs)
          groups.push_back({group, {described.ops, described.inputs, {piece}}});
    }

    Operation *terminator = function.front().getTerminator();
    mlir::IRMapping stored;
    for (const auto &[number, group] : groups) {
      if (Operation *last = group.ops.back(); last->hasTrait<Hosted>()) {
        mlir::OpBuilder(terminator).clone(*last, stored);
        if (isa<BindOp>(last))
          last->erase();
      } else if (!group.outputs.empty()) {
        KernelOp kernel = createKernel(group, stored, terminator);
        noteBoundaries(kernel, number, group.inputs);
        stored.map(group.outputs, kernel.getResults());
      }
    }
    for (mlir::OpOperand &use : terminator->getOpOperands())
      use.set(stored.lookup(use.get()));
    eraseDeadOps(function);
    Binders binders(function);
    auto requirements = llvm::to_vector(function.getOps<RequireOp>());
    for (RequireOp require : llvm::reverse(requirements))
      if (BindOp bind = binders.lastFor(require.getCondition()))
        require->moveAfter(bind);
  }

  /// The second step has tried every edge, except those that now pass through a dissolved split.
  void noteBoundaries(KernelOp kernel, int group, ArrayRef<Value> inputs) const {
    llvm::SmallDenseMap<Operation *, Refusal> refusals;
    for (int node : partition.membersOf(group))
      refusals.insert_range(refusedProducers[node]);
    SmallVector<llvm::StringRef> reasons;
    for (auto [input, operand] : llvm::zip(inputs, kernel.getInputs())) {
      bool isComputed = operand != input;
      reasons.push_back(isComputed ? refusals.lookup_or(input.getDefiningOp(), kLoneSplit).reason
                                   : "");
    }
    kernel->setAttr(kBoundariesAttr, mlir::Builder(kernel).getStrArrayAttr(reasons));
  }

  static KernelOp createKernel(const FusionGraph::Group &group, const mlir::IRMapping &stored,
                               Operation *before) {
    mlir::OpBuilder builder(before);
    auto inputs =
        llvm::map_to_vector(group.inputs, [&](Value v) { return stored.lookupOrDefault(v); });
    mlir::Location loc =
        builder.getFusedLoc(llvm::map_to_vector(group.outputs, [](Value v) { return v.getLoc(); }));
    auto kernel =
        KernelOp::create(builder, loc, mlir::ValueRange(group.outputs).getTypes(), inputs);
    mlir::Block *body = builder.createBlock(&kernel.getRegion());
    mlir::IRMapping inside;
    for (Value input : group.inputs)
      inside.map(input, body->addArgument(input.getType(), input.getLoc()));
    for (Operation *op : group.ops)
      builder.clone(*op, inside);
    YieldOp::create(builder, loc,
                    llvm::map_to_vector(group.outputs, [&](Value v) { return inside.lookup(v); }));
    return kernel;
  }

  mlir::func::FuncOp function;
  const Target &target;
  FusionGraph graph;
  Partition partition;
  std::vector<double> repeatedWork;                                              // By group.
  std::vector<SmallVector<std::pair<Operation *, Refusal>, 1>> refusedProducers; // By node.
};

} // namespace

void fuse(mlir::func::FuncOp function, const Target &target) {
  eraseDeadOps(function);
  Fuser(function, target).run();
}

} // namespace plait
