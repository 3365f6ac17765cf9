// Lets a result be written over the argument that it is tied to. That is safe if every other reader
// of the argument has run, and the writer reads each element only just before it replaces it:
//
//   w - rate * matmul(x', dy)     in place, after the product that passes dy back through w
//   w + transpose(w)              not in place
//
// A tied result that is not safe is copied when the function ends. A loop's carried values are
// treated as ties that the body need not keep: it then gets two buffers, which take turns.
#include "passes/InPlace.h"

#include "ir/Control.h"
#include "ir/KernelPlan.h"
#include "ir/Ties.h"
#include "passes/Passes.h"

#include "llvm/ADT/SetVector.h"

#include <set>

namespace plait {
namespace {

using mlir::func::FuncOp;

bool dependsOn(ArrayRef<Value> values, Value source) {
  llvm::SetVector<Value> sources(values.begin(), values.end());
  for (size_t next = 0; next < sources.size(); ++next)
    if (Operation *op = sources[next].getDefiningOp())
      sources.insert_range(op->getOperands());
  return sources.contains(source);
}

/// Whether no pass over a row could read `old` after it is replaced. The threads of a GPU that find
/// no place in a row repeat their neighbours' work.
bool suitsRows(const KernelPlan &plan, const Element &output, Value old, const Target &target) {
  if (plan.reductions.empty())
    return true;
  if (!plan.isPerRow(output))
    return target.device == Device::Cpu;
  SmallVector<Value> swept;
  for (const KernelPlan::Reduction &reduction : plan.reductions)
    swept.push_back(reduction.input.value);
  for (const Element &other : plan.outputs)
    if (!plan.isPerRow(other))
      swept.push_back(other.value);
  return !dependsOn(swept, old);
}

/// Pairs of ops, of which the first had better run first.
using Wishes = std::vector<std::pair<Operation *, Operation *>>;

/// Delays ops as `wishes` ask, as far as their operands allow, and otherwise keeps the order.
void reorder(mlir::Block &block, const Wishes &wishes) {
  struct Node {
    Operation *op;
    int operandsLeft = 0, wishesLeft = 0;
    std::vector<int> users, waiters;
  };
  std::vector<Node> nodes;
  llvm::DenseMap<Operation *, int> numbers;
  Operation *lastBind = nullptr;
  for (Operation &op : block.without_terminator()) {
    int number = numbers[&op] = static_cast<int>(nodes.size());
    nodes.push_back({&op});
    auto follow = [&](Operation *source) {
      if (source) {
        nodes[numbers.at(source)].users.push_back(number);
        ++nodes[number].operandsLeft;
      }
    };
    for (Value operand : op.getOperands())
      follow(operand.getDefiningOp());
    follow(isa<BindOp>(op) ? std::exchange(lastBind, &op) : lastBind);
  }
  for (auto [first, second] : wishes) {
    nodes[numbers.at(first)].waiters.push_back(numbers.at(second));
    ++nodes[numbers.at(second)].wishesLeft;
  }

  std::set<std::pair<bool, int>> ready; // Those that would rather wait come last.
  auto offer = [&](int node) {
    if (nodes[node].operandsLeft == 0)
      ready.emplace(nodes[node].wishesLeft > 0, node);
  };
  llvm::for_each(llvm::seq(static_cast<int>(nodes.size())), offer);
  while (!ready.empty()) {
    const Node &node = nodes[ready.extract(ready.begin()).value().second];
    node.op->moveBefore(block.getTerminator());
    for (int waiter : node.waiters)
      if (--nodes[waiter].wishesLeft == 0 && ready.erase({true, waiter}))
        offer(waiter);
    for (int user : node.users) {
      --nodes[user].operandsLeft;
      offer(user);
    }
  }
}

void copyLast(mlir::OpOperand &returned) {
  Value value = returned.get();
  mlir::OpBuilder builder(returned.getOwner());
  auto kernel = KernelOp::create(builder, value.getLoc(), value.getType(), value);
  mlir::Block *body = builder.createBlock(&kernel.getRegion(), {}, value.getType(), value.getLoc());
  Value copy = MaterializeOp::create(builder, value.getLoc(), body->getArgument(0));
  YieldOp::create(builder, value.getLoc(), copy);
  returned.set(kernel.getResult(0));
}

class Planner {
public:
  explicit Planner(const Target &target) : target(target) {}

  /// Returns those of `ties` that are now safe.
  std::vector<TiedPair> plan(FuncOp function, std::vector<TiedPair> ties) {
    for (Operation &op : function.front())
      planCallees(&op);
    Operation *end = function.front().getTerminator();
    auto old = [&](TiedPair tie) -> Value { return function.getArgument(tie.argument); };
    auto writer = [&](TiedPair tie) { return end->getOperand(tie.result).getDefiningOp(); };
    std::erase_if(ties,
                  [&](TiedPair tie) { return !suits(end->getOperand(tie.result), old(tie)); });

    Wishes wishes;
    for (TiedPair tie : ties)
      for (Operation *reader : old(tie).getUsers())
        if (reader != writer(tie) && reader != end)
          wishes.emplace_back(reader, writer(tie));
    if (!wishes.empty())
      reorder(function.front(), wishes);
    std::erase_if(ties, [&](TiedPair tie) {
      auto isLater = [&](Operation *reader) { return writer(tie)->isBeforeInBlock(reader); };
      return llvm::any_of(old(tie).getUsers(), isLater);
    });

    for (TiedPair tie : ties)
      if (auto kernel = dyn_cast<KernelOp>(writer(tie)))
        markOverwritten(kernel, old(tie));
    return ties;
  }

private:
  void planCallees(Operation *op) {
    SmallVector<FuncOp, 2> callees = calleesOf(op, tables);
    for (FuncOp callee : callees) {
      if (!planned.insert(callee).second)
        continue;
      std::vector<TiedPair> carried;
      if (callee == callees.back())
        for (unsigned i = 0; i < carriedOperands(op).size(); ++i)
          carried.push_back({i, i});
      setTies(callee, plan(callee, carried));
    }
  }

  /// Whether the op that makes `value` could itself cope with its taking the place of `old`.
  bool suits(Value value, Value old) {
    auto result = dyn_cast<mlir::OpResult>(value);
    if (!result)
      return false;
    Operation *op = result.getOwner();
    unsigned number = result.getResultNumber();
    return llvm::all_of(op->getOpOperands(), [&](mlir::OpOperand &use) {
      if (use.get() != old)
        return true;
      if (auto kernel = dyn_cast<KernelOp>(op))
        return canOverwrite(kernel, use.getOperandNumber(), number, target);
      return use.getOperandNumber() == number && isCarriedInPlace(op, number, tables);
    });
  }

  const Target &target;
  mlir::SymbolTableCollection tables;
  llvm::DenseSet<Operation *> planned;
};

} // namespace

bool canOverwrite(KernelOp kernel, unsigned operand, unsigned result, const Target &target) {
  KernelPlan plan = planKernel(kernel, target);
  Value old = kernel.getBody()->getArgument(operand);
  if (auto scatter = llvm::dyn_cast_if_present<ScatterOp>(plan.hero))
    return scatter.getInput() == old && old.hasOneUse();
  const Element &output = plan.outputs[result];
  auto isElsewhere = [&](const Element &read) {
    return read.value == old && read.offset() != output.offset();
  };
  return !llvm::isa_and_present<ArgsortOp>(plan.hero) && llvm::none_of(plan.reads, isElsewhere) &&
         suitsRows(plan, output, old, target);
}

void markOverwritten(KernelOp kernel, Value old) {
  SmallVector<int64_t> operands(overwrittenOperands(kernel));
  for (auto [number, input] : llvm::enumerate(kernel.getInputs()))
    if (input == old && !llvm::is_contained(operands, static_cast<int64_t>(number)))
      operands.push_back(static_cast<int64_t>(number));
  if (!operands.empty())
    kernel->setAttr(kOverwritesAttr, mlir::DenseI64ArrayAttr::get(kernel.getContext(), operands));
}

void updateInPlace(FuncOp function, const Target &target) {
  if (function.isPrivate())
    return;
  std::vector<TiedPair> ties = tiesOf(function);
  llvm::DenseSet<unsigned> safe;
  for (TiedPair tie : Planner(target).plan(function, ties))
    safe.insert(tie.result);
  for (TiedPair tie : ties)
    if (!safe.contains(tie.result))
      copyLast(function.front().getTerminator()->getOpOperand(tie.result));
}

} // namespace plait
