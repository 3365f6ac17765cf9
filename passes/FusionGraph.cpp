#include "passes/FusionGraph.h"

#include "llvm/ADT/SetVector.h"

namespace plait {
namespace {

bool isViewOrSplat(Operation *op) {
  auto literal = dyn_cast<ConstantOp>(op);
  return op->hasTrait<View>() || (literal && literal.getValue().isSplat());
}

bool computes(Operation *op) {
  return op && (op->hasTrait<Hosted>() ||
                (op->getNumOperands() > 0 && op->getNumResults() > 0 && !isViewOrSplat(op)));
}

void materialize(mlir::OpOperand &use) {
  mlir::OpBuilder builder(use.getOwner());
  use.set(MaterializeOp::create(builder, use.get().getLoc(), use.get()));
}

/// An op of the host reads its operands from memory, where views and the pieces of a split are not.
void materializeHostOperands(mlir::func::FuncOp function) {
  llvm::DenseMap<Value, Value> stored;
  for (Operation &op : function.front()) {
    if (!op.hasTrait<Hosted>())
      continue;
    for (mlir::OpOperand &use : op.getOpOperands()) {
      Operation *source = use.get().getDefiningOp();
      if (!source || !(source->hasTrait<View>() || isa<SplitOp>(source)))
        continue;
      Value &copy = stored[use.get()];
      if (!copy) {
        materialize(use);
        copy = use.get();
      }
      use.set(copy);
    }
  }
}

/// Index expressions can double in size with each view, so long chains go through memory.
void breakLongChains(mlir::func::FuncOp function) {
  constexpr int kLongestChain = 12;
  llvm::DenseMap<Value, int> lengths;
  for (Operation &op : function.front()) {
    if (!op.hasTrait<View>())
      continue;
    int length = 0;
    for (mlir::OpOperand &use : op.getOpOperands()) {
      if (lengths.lookup(use.get()) == kLongestChain)
        materialize(use);
      length = std::max(length, lengths.lookup(use.get()));
    }
    lengths[op.getResult(0)] = length + 1;
  }
}

} // namespace

FusionGraph::FusionGraph(mlir::func::FuncOp function) {
  breakLongChains(function);
  materializeHostOperands(function);
  for (mlir::OpOperand &use : function.front().getTerminator()->getOpOperands()) {
    if (!computes(use.get().getDefiningOp()) || results.contains(use.get()))
      materialize(use);
    results.insert(use.get());
  }

  llvm::DenseMap<Operation *, int> numbers;
  int lastBind = -1;
  for (Operation &op : function.front()) {
    if (!computes(&op))
      continue;
    int node = numbers[&op] = static_cast<int>(ops.size());
    ops.push_back(&op);
    nodes.push_back(
        {{}, llvm::any_of(op.getResults(), [&](Value v) { return results.contains(v); })});
    int lastProducer = -1;
    for (Value input : describe(node).inputs) {
      readers[input].push_back(node);
      if (auto producer = numbers.find(input.getDefiningOp()); producer != numbers.end()) {
        nodes[producer->second].consumers.push_back(node);
        lastProducer = std::max(lastProducer, producer->second);
      }
    }
    if (lastProducer < lastBind) // It may use the symbol, or count on a `require` that does.
      nodes[lastBind].consumers.push_back(node);
    if (isa<BindOp>(op))
      lastBind = node;
  }
}

bool FusionGraph::isCopied(Operation *op) const {
  return op && (isViewOrSplat(op) || dissolved.contains(op));
}

FusionGraph::Group FusionGraph::describe(ArrayRef<int> members) const {
  // A copied op comes just before its first user, so that equal kernels are written alike.
  llvm::SetVector<Operation *> inside;
  std::function<void(Operation *)> add = [&](Operation *op) {
    for (Value operand : op->getOperands())
      if (Operation *source = operand.getDefiningOp(); isCopied(source) && !inside.contains(source))
        add(source);
    inside.insert(op);
  };
  SmallVector<int> inOrder(members);
  llvm::sort(inOrder);
  for (int node : inOrder)
    add(ops[node]);

  Group group{{inside.begin(), inside.end()}, {}, {}};
  llvm::SetVector<Value> inputs;
  llvm::SmallDenseSet<int, 16> isMember(members.begin(), members.end());
  auto isReadOutside = [&](Value value) {
    auto found = readers.find(value);
    return results.contains(value) ||
           (found != readers.end() &&
            !llvm::all_of(found->second, [&](int reader) { return isMember.contains(reader); }));
  };
  for (Operation *op : group.ops) {
    for (Value operand : op->getOperands())
      if (!inside.contains(operand.getDefiningOp()))
        inputs.insert(operand);
    if (!isCopied(op))
      llvm::append_range(group.outputs, llvm::make_filter_range(op->getResults(), isReadOutside));
  }
  group.inputs.assign(inputs.begin(), inputs.end());
  return group;
}

} // namespace plait
