// One sweep knows each value as a permute of a physical value, and rebuilds ops on the physical
// values. Between two convolutions,
//
//   permute(relu(permute(y, [0, 3, 1, 2])), [0, 2, 3, 1])
//
// the inner permute only records its order, the relu is rebuilt as relu(y) with the same order, and
// the outer permute undoes that order. A permute is created only for an op that cannot follow.
#include "passes/DeadCode.h"
#include "passes/Formula.h"
#include "passes/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

namespace plait {
namespace {

using Order = std::vector<int64_t>;

/// How much depends on a value's order. Where operands disagree, the largest claim is followed.
struct Claim {
  int64_t elements = 0; ///< Without what a broadcast repeats. Weights are stored in any order.
  bool fromContraction = false;

  auto operator<=>(const Claim &) const = default;
};

/// Stands for `permute(physical, order)`, so axis i lies at `order[i]`.
struct Layout {
  Value physical;
  Order order;
  Claim claim;
};

Order plainOrder(Value value) { return axesFrom(0, typeOf(value).getRank()); }
int64_t estimateCount(Value value) { return typeOf(value).getCount().estimate(); }

/// Consecutive axes of a reshape's input that hold the same elements as some of its result.
struct Run {
  Order from, to;
};

/// Cuts a reshape into the shortest runs. An axis of size 1 joins the run before it.
std::vector<Run> splitIntoRuns(ArrayRef<Expr> from, ArrayRef<Expr> to) {
  std::vector<Run> runs;
  int64_t fromStart = 0, toStart = 0;
  auto cutAt = [&](int64_t fromEnd, int64_t toEnd) {
    runs.push_back({axesFrom(fromStart, fromEnd - fromStart), axesFrom(toStart, toEnd - toStart)});
    fromStart = fromEnd;
    toStart = toEnd;
  };
  for (int64_t i = 0; i < std::ssize(from) && product(from) != 0; ++i)
    for (int64_t j = toStart; j < std::ssize(to); ++j)
      if (from[i] != 1 && to[j] != 1 && product(from.take_front(i)) == product(to.take_front(j)))
        cutAt(i, j);
  cutAt(std::ssize(from), std::ssize(to));
  return runs;
}

/// Whether `unfold` is the im2col view of a convolution, whose product wants the channels last
/// however its image lies.
bool isMatrixOfWindows(Operation *unfold) {
  for (Operation *op = unfold; op->hasOneUse();) {
    op = *op->user_begin();
    if (!isa<PermuteOp, ReshapeOp>(op))
      return isa<MatmulOp>(op);
  }
  return false;
}

class Propagation {
public:
  explicit Propagation(mlir::func::FuncOp function)
      : builder(function.getLoc(), function.getContext()) {
    for (Value argument : function.getArguments())
      layouts[argument] = {argument, plainOrder(argument), {estimateCount(argument)}};
  }

  void visit(Operation *op) {
    if (llvm::none_of(op->getOperands(), [&](Value value) { return layouts.contains(value); }))
      return;
    builder.setLoc(op->getLoc());
    builder.setInsertionPoint(op);
    Layout leader = leaderOf(op);
    SmallVector<Layout, 1> results = follow(op, leader.order);
    if (results.empty())
      results = keep(op);
    bool sameElements = op->hasTrait<Pointwise>() || isa<PermuteOp, ReshapeOp, BroadcastOp>(op);
    for (auto [result, layout] : llvm::zip_equal(op->getResults(), results)) {
      layout.claim = {sameElements ? leader.claim.elements : estimateCount(result),
                      leader.claim.fromContraction || op->hasTrait<Contraction>()};
      layouts[result] = layout;
    }
  }

private:
  Layout layoutOf(Value value) const {
    auto found = layouts.find(value);
    return found == layouts.end() ? Layout{value, plainOrder(value), {}} : found->second;
  }

  /// The layout of the operand whose order `op` takes on.
  Layout leaderOf(Operation *op) const {
    mlir::ValueRange peers = op->getOperands();
    if (!op->hasTrait<Pointwise>() && !isa<ConcatOp>(op))
      peers = peers.take_front();
    auto candidates = llvm::map_to_vector(peers, [&](Value value) { return layoutOf(value); });
    return std::ranges::max(candidates, {}, &Layout::claim);
  }

  /// The elements of `value` with axis i at `order[i]`. A broadcast stays on top, so that only its
  /// input is reordered.
  Formula arranged(Value value, const Order &order) {
    Layout layout = layoutOf(value);
    Formula physical(builder, layout.physical);
    Order change = permuted(layout.order, inverted(order));
    auto broadcast = physical.getDefiningOp<BroadcastOp>();
    if (!broadcast || layout.order == order)
      return physical.permute(change);
    Formula input = physical.with(broadcast.getInput());
    return (input.rank() == 0 ? input : input.permute(change))
        .broadcast(permuted(physical.shape(), change));
  }

  Formula plain(Value value) { return arranged(value, plainOrder(value)); }

  SmallVector<Value> arranged(mlir::ValueRange values, const Order &order) {
    return llvm::map_to_vector(values,
                               [&](Value value) -> Value { return arranged(value, order); });
  }

  static SmallVector<Layout, 1> inOrder(Operation *op, const Order &order) {
    return llvm::map_to_vector<1>(op->getResults(),
                                  [&](Value result) { return Layout{result, order, {}}; });
  }

  /// Leaves `op` as it is, and gives it its operands as it was written for them.
  SmallVector<Layout, 1> keep(Operation *op) {
    for (mlir::OpOperand &operand : op->getOpOperands())
      operand.set(plain(operand.get()));
    return llvm::map_to_vector<1>(
        op->getResults(), [](Value result) { return Layout{result, plainOrder(result), {}}; });
  }

  /// The layouts of the results of `op`, rebuilt for operands in `order`. None if it is to stay.
  SmallVector<Layout, 1> follow(Operation *op, const Order &order) {
    if (auto permute = dyn_cast<PermuteOp>(op))
      return {{layoutOf(permute.getInput()).physical, permuted(order, permute.getOrder()), {}}};
    if (auto unfold = dyn_cast<UnfoldOp>(op))
      return {followUnfold(unfold, isMatrixOfWindows(op) ? plainOrder(unfold.getInput()) : order)};
    if (llvm::is_sorted(order) || isa<MaterializeOp>(op))
      return {};
    if (auto reshape = dyn_cast<ReshapeOp>(op))
      return {followReshape(reshape, order)};
    if (auto gather = dyn_cast<GatherOp>(op); gather && gather.getIndices().size() == 1)
      return {followGather(gather, order)};
    Operation *rebuilt =
        op->hasTrait<Pointwise>() ? rebuildPointwise(op, order) : rebuildWithSameAxes(op, order);
    return rebuilt ? inOrder(rebuilt, order) : SmallVector<Layout, 1>();
  }

  Operation *rebuildPointwise(Operation *op, const Order &order) {
    SmallVector<Value> operands = arranged(op->getOperands(), order);
    Operation *copy = builder.clone(*op);
    copy->setOperands(operands);
    copy->getResult(0).setType(typeOf(op->getResult(0)).withShape(shapeOf(operands.front())));
    return copy;
  }

  /// Rebuilds an op whose results have the axes of its input. Null for any other op.
  Operation *rebuildWithSameAxes(Operation *op, const Order &order) {
    auto input = [&]() -> Value { return arranged(op->getOperand(0), order); };
    auto moved = [&](const auto &perAxis) { return permuted(perAxis, inverted(order)); };
    return llvm::TypeSwitch<Operation *, Operation *>(op)
        .Case([&](BroadcastOp op) {
          return BroadcastOp::create(builder, input(), moved(op.getShape()));
        })
        .Case([&](SliceOp op) {
          return SliceOp::create(builder, input(), moved(op.getStarts()), moved(op.getShape()),
                                 moved(op.getSteps()));
        })
        .Case([&](PadOp op) {
          return PadOp::create(builder, input(), plain(op.getFill()), moved(op.getLow()),
                               moved(op.getHigh()), moved(op.getInterior()));
        })
        .Case([&](ConcatOp op) {
          return ConcatOp::create(builder, arranged(op.getInputs(), order), order[op.getAxis()]);
        })
        .Case([&](SplitOp op) {
          return SplitOp::create(builder, input(), order[op.getAxis()], op.getSizes());
        })
        .Case([&](ReduceOp op) {
          Order axes = permuted(order, op.getAxes());
          llvm::sort(axes);
          return ReduceOp::create(builder, op.getCombiner(), input(), axes);
        })
        .Case([&](ScanOp op) {
          return ScanOp::create(builder, op.getCombiner(), input(), order[op.getAxis()]);
        })
        .Case([&](ArgsortOp op) {
          return ArgsortOp::create(builder, input(), order[op.getAxis()], op.getDescending());
        })
        .Default(static_cast<Operation *>(nullptr));
  }

  /// The window axes go before the contiguous axis, unless the windows slide along it.
  Layout followUnfold(UnfoldOp op, const Order &order) {
    Formula input = arranged(op.getInput(), order);
    Order axes = permuted(order, op.getAxes());
    int64_t rank = input.rank(), contiguous = rank - 1;
    while (contiguous >= 0 && input.shape()[contiguous] == 1)
      --contiguous;
    int64_t place = contiguous < 0 || llvm::is_contained(axes, contiguous) ? rank : contiguous;
    Order window = axesFrom(rank, std::ssize(axes));
    Order change = joined<int64_t>({axesFrom(0, place), window, axesFrom(place, rank - place)});
    Formula windows =
        input.apply<UnfoldOp>(axes, op.getWindow(), op.getStrides(), op.getDilations());
    return {
        windows.permute(change), permuted(inverted(change), joined<int64_t>({order, window})), {}};
  }

  /// Each run goes where its innermost axis lies. That takes a permute only if some run's axes are
  /// apart or out of order, as in a channel shuffle.
  Layout followReshape(ReshapeOp op, const Order &order) {
    const Shape &sizes = shapeOf(op.getInput());
    std::vector<Run> runs = splitIntoRuns(sizes, op.getShape());
    std::ranges::stable_sort(runs, {}, [&](const Run &run) {
      int64_t innermost = -1;
      for (int64_t axis : run.from)
        innermost = std::max(innermost, sizes[axis] == 1 ? -1 : order[axis]);
      return innermost;
    });
    Order from, to;
    for (const Run &run : runs) {
      llvm::append_range(from, run.from);
      llvm::append_range(to, run.to);
    }
    Formula input = arranged(op.getInput(), inverted(from));
    return {input.reshape(permuted(op.getShape(), to)), inverted(to), {}};
  }

  Layout followGather(GatherOp op, const Order &order) {
    Formula input = arranged(op.getInput(), order), index = plain(op.getIndices().front());
    int64_t place = order[op.getAxis()];
    Order result;
    for (int64_t axis : order) {
      if (axis == place)
        llvm::append_range(result, axesFrom(place, index.rank()));
      else
        result.push_back(axis < place ? axis : axis + index.rank() - 1);
    }
    return {input.apply<GatherOp>(mlir::ValueRange(index), place), result, {}};
  }

  mlir::ImplicitLocOpBuilder builder;
  llvm::DenseMap<Value, Layout> layouts; ///< Of the values that depend on an argument.
};

} // namespace

void propagateLayout(mlir::func::FuncOp function, const Target &) {
  Propagation propagation(function);
  for (Operation &op : function.front())
    propagation.visit(&op);
  eraseDeadOps(function);
}

} // namespace plait
