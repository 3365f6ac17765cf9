// The tile evaluator: turns "this element of this value" into code, for every back end. Emitters
// own the loops, and call it for all that is fused around them.
#pragma once

#include "codegen/Code.h"
#include "ir/KernelPlan.h"

#include <unordered_map>

namespace plait {

/// A kernel's parameters are 8-byte words: a pointer for each operand and then each result, a
/// pointer to the status, the number of the first of its messages, and the value of each symbol.
size_t countParameters(KernelOp kernel, size_t symbols);

/// The ops that can report a bad index, in the order of their messages.
SmallVector<Operation *> checkedOps(KernelOp kernel);

/// The element that leaves others unchanged when combined with them.
Val neutralOf(Code &code, Combiner combiner, DType dtype);
Val combine(Combiner combiner, Val a, Val b);
/// Combines the lanes of a vector, whose length is a power of two, into a scalar.
Val combineLanes(Combiner combiner, Val vector);

class Evaluator {
public:
  /// `parameter(i, type)` gives word i as a pointer or an i64. Every tensor is aligned to at least
  /// `alignment` bytes.
  using Parameters = llvm::function_ref<llvm::Value *(size_t, llvm::Type *)>;
  Evaluator(Code &code, KernelOp kernel, ArrayRef<std::string> symbols, Parameters parameter,
            int64_t alignment);

  /// A vector if the index depends on the lane, and otherwise a scalar. Each element is computed
  /// once in a scope.
  Val evaluate(const Element &element);
  /// Says what an element is until the scope ends: how an emitter hands over what it computed.
  void provide(const Element &element, Val value);
  /// `total` combined with an element in the active lanes. A product is fused into a sum.
  Val accumulate(Combiner combiner, Val total, const Element &element);

  /// Where an element lies in memory, if only views that test nothing lead there.
  struct Place {
    Buffer buffer;
    Expr offset;
    Expr count; ///< Of the elements in the buffer.
  };
  std::optional<Place> locate(Element element) const;

  /// The memory of result number `result`.
  const Buffer &output(size_t result) const { return outputs[result]; }
  /// Evaluates and stores all of a plan's outputs, or those that `isWanted` picks.
  void storeOutputs(const KernelPlan &plan,
                    llvm::function_ref<bool(const Element &)> isWanted = {});
  /// Whether a result may share its memory with an operand. Then no point may be done twice.
  bool mayOverwrite() const;

  /// Reads the coordinates that a gather's or scatter's `indices` hold at `position`. Runs `body`
  /// with them in the lanes where they are in range, and reports the others and gives 0 there.
  Val withCoordinates(Operation *op, int64_t axis, mlir::ValueRange indices, const Index &position,
                      llvm::function_ref<Val(const Index &)> body);

  /// Takes these conditions of pads and concats for granted until the scope ends, if they come up
  /// in this form.
  void assume(ArrayRef<Expr> conditions);

  Code &code;

private:
  Val compute(const Element &element);
  Val pick(ArrayRef<Source> sources);
  Val gather(GatherOp op, const Index &index);
  Val reduce(ReduceOp op, const Index &index);
  std::optional<Val> fusedMultiplyAdd(Operation *op, const Index &index);
  std::optional<Expr> asExpr(const Element &element) const;
  void report(Operation *op, Val isBad, Val index, const Expr &size);

  KernelOp kernel;
  std::vector<Buffer> inputs, outputs;
  llvm::Value *status;
  Val firstMessage;
  struct Known {
    Val value;
    int scope;
  };
  std::unordered_map<Element, Known, ElementHash> known;
  std::vector<std::pair<Expr, int>> assumptions;
};

} // namespace plait
