// Branches and loops, as the host runs them.
#include "codegen/Frame.h"
#include "ir/Arena.h"
#include "ir/Control.h"

namespace plait {
namespace {

Val calleeArena(Frame &frame, Operation *op) {
  return frame.inArena(op->getAttrOfType<ExprAttr>(kCalleeArenaAttr).getValue());
}

/// The address of spare number `number`, if it is needed. See ir/Arena.h.
std::optional<Val> spare(Frame &frame, Operation *op, size_t number) {
  const Expr &offset = op->getAttrOfType<ShapeAttr>(kSparesAttr).getValue()[number];
  return offset == kNoSpare ? std::nullopt : std::optional(frame.inArena(offset));
}

/// The values that a loop carries. The first step reads them where the caller has them. Steps then
/// write to a result and its spare in turn, or only to the result if they can work in place.
class Carried {
public:
  /// If the number of steps `isOdd`, or even, as this says, the last one writes to the results.
  Carried(Frame &frame, Operation *op, Val isOdd) : frame(frame) {
    for (auto [i, first] : llvm::enumerate(carriedOperands(op))) {
      Val result = frame.addressOf(op->getResult(i)), other = spare(frame, op, i).value_or(result);
      values.push_back({Slot(frame.addressOf(first)), Slot(select(isOdd, result, other)), result,
                        other, typeOf(first).getBytes()});
    }
  }

  SmallVector<Val> current() const {
    return llvm::map_to_vector(values, [](const Buffers &value) { return value.current.get(); });
  }

  SmallVector<Val> next() const {
    return llvm::map_to_vector(values, [](const Buffers &value) { return value.next.get(); });
  }

  void advance() const {
    for (const Buffers &value : values) {
      value.current.set(value.next.get());
      value.next.set(value.next.get() ^ value.result ^ value.spare);
    }
  }

  void finish() const {
    for (const Buffers &value : values)
      frame.code.when(~equal(value.current.get(), value.result),
                      [&] { frame.copy(value.result, value.current.get(), value.bytes); });
  }

private:
  struct Buffers {
    Slot current, next;
    Val result, spare;
    Expr bytes;
  };

  Frame &frame;
  std::vector<Buffers> values;
};

/// One item of a sequence or stack, which passes through a spare if it is not aligned.
struct Item {
  Item(Frame &frame, Value whole, const Expr &position, std::optional<Val> spare)
      : bytes(itemType(typeOf(whole)).getBytes()),
        address(frame.addressOf(whole) + frame.code.index(position) * frame.code.index(bytes)),
        spare(spare) {}

  Expr bytes;
  Val address;
  std::optional<Val> spare;
};

void emitIf(Frame &frame, IfOp op) {
  auto call = [&](mlir::FlatSymbolRefAttr branch) {
    frame.call(branch, frame.addressesOf(op.getInputs()), frame.addressesOf(op.getOutputs()),
               calleeArena(frame, op));
  };
  frame.code.when(
      frame.decide(frame.addressOf(op.getCondition())), [&] { call(op.getOnTrueAttr()); },
      [&] { call(op.getOnFalseAttr()); });
}

void emitWhile(Frame &frame, WhileOp op) {
  Carried carried(frame, op, frame.code.constant(DType::Bool, true));
  auto call = [&](mlir::FlatSymbolRefAttr callee, ArrayRef<Val> outputs) {
    SmallVector<Val> inputs = carried.current();
    llvm::append_range(inputs, frame.addressesOf(op.getInvariants()));
    frame.call(callee, inputs, outputs, calleeArena(frame, op));
  };
  Val answer = *spare(frame, op, op.getNumResults());
  frame.code.loopWhile(
      [&] {
        call(op.getTestAttr(), answer);
        return frame.decide(answer);
      },
      [&] {
        call(op.getBodyAttr(), carried.next());
        carried.advance();
      });
  carried.finish();
}

void emitStep(Frame &frame, LoopOp op, const Carried &carried, const Expr &position) {
  SmallVector<Val> inputs = carried.current(), outputs = carried.next();
  for (auto [i, sequence] : llvm::enumerate(op.getSequences())) {
    Item item(frame, sequence, position, spare(frame, op, op.getNumResults() + i));
    if (item.spare)
      frame.copy(*item.spare, item.address, item.bytes);
    inputs.push_back(item.spare.value_or(item.address));
  }
  llvm::append_range(inputs, frame.addressesOf(op.getInvariants()));
  std::vector<Item> made;
  for (mlir::OpResult stack : op.getOutputs().drop_front(outputs.size())) {
    const Item &item =
        made.emplace_back(frame, stack, position, spare(frame, op, stack.getResultNumber()));
    outputs.push_back(item.spare.value_or(item.address));
  }
  frame.call(op.getBodyAttr(), inputs, outputs, calleeArena(frame, op));
  for (const Item &item : made)
    if (item.spare)
      frame.copy(item.address, *item.spare, item.bytes);
}

void emitLoop(Frame &frame, LoopOp op) {
  Expr length = op.getLength();
  Carried carried(frame, op, equal(frame.code.index(length) & 1, 1));
  frame.code.loop(length, [&](const Expr &step) {
    emitStep(frame, op, carried, op.getReverse() ? length - 1 - step : step);
    carried.advance();
  });
  carried.finish();
}

} // namespace

void emitControl(Frame &frame, Operation *op) {
  if (auto branch = dyn_cast<IfOp>(op))
    emitIf(frame, branch);
  else if (auto tested = dyn_cast<WhileOp>(op))
    emitWhile(frame, tested);
  else
    emitLoop(frame, cast<LoopOp>(op));
}

} // namespace plait
