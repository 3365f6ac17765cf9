// Branches and loops.
#include "ir/reference/Evaluators.h"

namespace plait::reference {
namespace {

bool holds(const Tensor &condition) { return read<Integer>(condition).front() != 0; }

/// The memory of one item of a sequence or stack.
std::span<std::byte> bytesAt(const Tensor &sequence, int64_t position) {
  size_t bytes = sequence.bytes().size() / sequence.sizes().front();
  return sequence.bytes().subspan(position * bytes, bytes);
}

std::vector<Tensor> runWhile(WhileOp op, std::vector<Tensor> state, Caller call) {
  while (holds(call(op.getTestAttr(), state).front()))
    llvm::copy(call(op.getBodyAttr(), state), state.begin());
  return ArrayRef(state).take_front(op.getNumResults());
}

std::vector<Tensor> runLoop(LoopOp op, const Arguments &arguments, Caller call) {
  size_t carried = op.getCarried().size();
  std::vector<Tensor> results = arguments.operands.take_front(carried);
  for (Value stack : op.getOutputs().drop_front(carried))
    results.emplace_back(dtypeOf(stack), arguments.bound(shapeOf(stack)));

  int64_t length = arguments.bound(op.getLength());
  for (int64_t step = 0; step < length; ++step) {
    int64_t position = op.getReverse() ? length - 1 - step : step;
    std::vector<Tensor> inputs = ArrayRef(results).take_front(carried);
    for (const Tensor &sequence : arguments.operands.slice(carried, op.getSequences().size())) {
      Tensor &item = inputs.emplace_back(sequence.dtype(), ArrayRef(sequence.sizes()).drop_front());
      llvm::copy(bytesAt(sequence, position), item.bytes().begin());
    }
    llvm::append_range(inputs, arguments.operands.take_back(op.getInvariants().size()));
    for (auto [i, returned] : llvm::enumerate(call(op.getBodyAttr(), inputs))) {
      if (i < carried)
        results[i] = returned;
      else
        llvm::copy(returned.bytes(), bytesAt(results[i], position).begin());
    }
  }
  return results;
}

} // namespace

std::vector<Tensor> evaluateControl(Operation *op, const Arguments &arguments, Caller call) {
  ArrayRef<Tensor> operands = arguments.operands;
  if (auto branch = dyn_cast<IfOp>(op))
    return call(holds(operands.front()) ? branch.getOnTrueAttr() : branch.getOnFalseAttr(),
                operands.drop_front());
  if (auto loop = dyn_cast<WhileOp>(op))
    return runWhile(loop, operands, call);
  return runLoop(cast<LoopOp>(op), arguments, call);
}

} // namespace plait::reference
