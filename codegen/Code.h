// The body of a generated function: loops, branches, lanes and memory, addressed by Exprs.
//
//   code.loop(rows, [&](const Expr &i) {
//     code.forLanes(columns, 8, [&](const Expr &j) {          // j is 8*v + lane, for a counter v.
//       Val sum = code.load(x, i * columns + j) + code.load(bias, i);
//       code.store(y, j * rows + i, sum);
//     });
//   });
//
// What an offset does with the lane decides the instruction: the first load is one vector, the
// second is a scalar, and the store is a scatter. The last, partial vector is handled unasked.
#pragma once

#include "codegen/Val.h"
#include "ir/Expr.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Module.h"

namespace plait {

/// Elements in memory.
struct Buffer {
  llvm::Value *pointer = nullptr;
  DType dtype = DType::F32;
  int64_t alignment = 1;   ///< Of the pointer, in bytes. It is at least taken to suit one element.
  bool isConstant = false; ///< Nothing writes to it while the function runs.
};

/// If the lanes of an access stay close together, a few loads and a shuffle do for a gather.
inline constexpr int kLongestShuffledStride = 4;

/// A mutable local value.
class Slot {
public:
  explicit Slot(Val initial);
  Val get() const;
  void set(Val value) const;

private:
  Val first;
  llvm::AllocaInst *address;
};

class Code {
public:
  using Body = llvm::function_ref<void()>;
  using LoopBody = llvm::function_ref<void(const Expr &)>;
  using Producer = llvm::function_ref<Val()>;

  /// Starts the body of `function`. Every index must fit in `indexType`.
  explicit Code(llvm::Function *function, DType indexType = DType::I64);

  llvm::IRBuilder<> &builder() { return ir; }
  llvm::Module &module() { return *ir.GetInsertBlock()->getModule(); }
  Val constant(DType dtype, long double number) { return Val::constant(ir, dtype, number); }

  //===--- Indices ---===//

  /// A variable that has no value yet.
  Expr variable(const Expr &extent);
  /// Gives a symbol or variable a value, which may be a vector.
  void bind(const Expr &leaf, Val value);
  /// A new variable for `value`, which is known to be in [0, extent).
  Expr name(Val value, const Expr &extent);
  /// The same for an index, which the algebra then does not look into, unless it is a constant.
  Expr name(const Expr &value, const Expr &extent) {
    return value.constant() ? value : name(index(value), extent);
  }
  /// Lets `variable` stand for `value` until the scope ends. Unlike with `bind`, the algebra sees
  /// through it. A constant in place of the variable is ignored.
  void define(const Expr &variable, const Expr &value);
  /// `expr` with all definitions written out.
  Expr resolve(const Expr &expr) const;
  Val index(const Expr &expr);
  /// Whether `expr >= 0`. It is a scalar if the lanes provably agree.
  Val holds(const Expr &expr);

  //===--- Control flow. Each body is a scope. ---===//

  void scope(Body body);
  /// Identifies the innermost scope. What was computed in it can be used while it `isOpen`.
  int currentScope() const { return scopes.back(); }
  bool isOpen(int scope) const { return llvm::is_contained(scopes, scope); }

  void loop(const Expr &extent, LoopBody body) { loop(0, extent, extent, body); }
  /// Counts from `begin` up to `end`, both within [0, extent].
  void loop(const Expr &begin, const Expr &end, const Expr &extent, LoopBody body);
  void unrolled(int64_t count, LoopBody body);
  /// `unrolled`, for iterations that do not depend on each other. If they do not branch, their
  /// instructions take turns, so that a processor can overlap long chains of them.
  void interleaved(int64_t count, LoopBody body);
  void loopWhile(Producer condition, Body body);
  /// Runs `body` where `condition` holds. If that is a vector, it masks the lanes.
  void when(Val condition, Body body, Body otherwise = {});
  /// The same for bodies that give a value.
  Val choose(Val condition, Producer onTrue, Producer onFalse);

  //===--- Lanes. At least one is always active. ---===//

  /// Runs `body` once on the positions from `start`, of which the first `count` are active.
  /// `count` is between 1 and `lanes`. If it is a constant, the vectors are just that long.
  void onLanes(const Expr &start, const Expr &count, int lanes, LoopBody body);
  /// Runs `body` on vector number `vector` of those that cover [0, extent).
  void onVector(const Expr &vector, const Expr &extent, int lanes, LoopBody body);
  /// Covers [0, extent) with vectors.
  void forLanes(const Expr &extent, int lanes, LoopBody body);
  /// `loop`, for use on lanes. A load that is strided across the lanes but contiguous along this
  /// loop is done for four iterations at once, and transposed in registers.
  void loopTransposing(const Expr &begin, const Expr &end, const Expr &extent, LoopBody body);
  /// The length of vectors here, or 1.
  int lanes() const { return active.count; }
  /// `value` in the active lanes, and `fill` in the others.
  Val onlyActive(Val value, Val fill);

  //===--- Memory. Offsets count elements, and inactive lanes are never touched. ---===//

  /// `offset` must not depend on the lane.
  llvm::Value *address(const Buffer &buffer, const Expr &offset);
  Val load(const Buffer &buffer, const Expr &offset);
  void store(const Buffer &buffer, const Expr &offset, Val value);
  /// Memory on the stack.
  Buffer local(DType dtype, int64_t count);

private:
  struct Lanes {
    Expr lane = 0;
    int count = 1;
    Val mask;      ///< Null if all are active.
    Expr step = 0; ///< The iteration among four of `loopTransposing`, if all four come this way.
  };
  struct Definition {
    Expr value;
    int scope;
  };
  /// Where the lanes of an access go: to one element, to consecutive ones, or anywhere.
  struct Access {
    llvm::Value *pointer;
    llvm::Type *type;
    llvm::Align alignment;
    int lanes;
  };

  Val emit(const Expr &resolved);
  Val emit(const Atom &atom);
  bool varies(const Expr &resolved) const;
  std::optional<Val> knownInEachLane(const Expr &resolved);
  Access access(const Buffer &buffer, const Expr &offset);
  std::optional<Val> loadTransposed(const Buffer &buffer, const Expr &offset);
  std::optional<Val> loadShuffled(const Buffer &buffer, const Expr &offset);
  llvm::BasicBlock *newBlock();

  llvm::IRBuilder<> ir;
  DType indexType;
  llvm::StringMap<Val> symbols, variables;
  llvm::StringMap<Definition> definitions;
  std::vector<int> scopes{0};
  int lastId = 0;
  Lanes active;
};

} // namespace plait
