// Results whose lifetimes do not overlap share a slot of the arena. A slot is as large as the
// largest of its results, so one plan serves all values of the symbols. A control flow op also
// takes slots while it runs: for its spare buffers, and one that is the arena of its functions.
// What has its size only after a `plait.bind` gets a slot in the memory that this op adds.
#include "ir/Arena.h"
#include "ir/Control.h"
#include "ir/LateSizes.h"
#include "ir/Ties.h"
#include "passes/InPlace.h"
#include "passes/Passes.h"

#include <map>

namespace plait {
namespace {

class Slots {
public:
  /// Takes the smallest free slot that fits, or else grows the largest. Among equals it takes the
  /// one freed last, which is the likeliest to be in cache.
  size_t take(const Expr &bytes) {
    size_t slot = sizes.size();
    if (free.empty()) {
      sizes.emplace_back(0);
    } else {
      auto fit = free.lower_bound(bytes.estimate());
      fit = std::prev(fit == free.end() ? fit : free.upper_bound(fit->first));
      slot = fit->second;
      free.erase(fit);
    }
    if (!llvm::is_contained(seen[slot], bytes)) {
      seen[slot].push_back(bytes);
      sizes[slot] = max(sizes[slot], bytes);
    }
    return slot;
  }

  void release(size_t slot) { free.emplace(sizes[slot].estimate(), slot); }

  /// Where each slot starts, and then where the last one ends.
  std::vector<Expr> offsets() const {
    constexpr int64_t kAlignment = 256;
    std::vector<Expr> starts{0};
    for (const Expr &size : sizes)
      starts.push_back(starts.back() + roundUp(size, kAlignment));
    return starts;
  }

private:
  std::vector<Expr> sizes;
  std::map<size_t, std::vector<Expr>> seen;
  std::multimap<int64_t, size_t> free;
};

using mlir::func::FuncOp;

class Planner {
public:
  /// The functions that `function` calls must have been planned.
  Planner(FuncOp function, mlir::SymbolTableCollection &tables, const Target &target)
      : function(function), binders(function), tables(tables), target(target) {}

  void run() {
    for (Operation &op : function.front())
      if (isa<KernelOp>(op) || op.hasTrait<Hosted>())
        visit(&op);

    mlir::Builder builder(function);
    llvm::DenseMap<Operation *, Shape> offsets;
    auto layOut = [&](Operation *owner, const Expr &start) {
      Shape &starts = offsets[owner] = pools[owner].offsets();
      owner->setAttr(kArenaAttr, builder.getAttr<ExprAttr>(starts.back()));
      for (Expr &offset : starts)
        offset = start + offset;
    };
    layOut(function, 0);
    for (BindOp bind : function.getOps<BindOp>())
      layOut(bind, memoryOf(bind.getSymbol()));

    auto offsetOf = [&](Slot slot) { return slot ? offsets[slot.owner][slot.number] : kNoSpare; };
    auto offsetsOf = [&](ArrayRef<Slot> taken) {
      return builder.getAttr<ShapeAttr>(
          Shape(ArrayRef<Expr>(llvm::map_to_vector(taken, offsetOf))));
    };
    for (const auto &[op, results, spares, arena] : placed) {
      op->setAttr(kOffsetsAttr, offsetsOf(results));
      if (!spares.empty())
        op->setAttr(kSparesAttr, offsetsOf(spares));
      if (arena)
        op->setAttr(kCalleeArenaAttr, builder.getAttr<ExprAttr>(offsetOf(arena)));
    }
  }

private:
  struct Slot {
    Operation *owner = nullptr; ///< The function or a `plait.bind`. Null for no slot.
    size_t number = 0;

    explicit operator bool() const { return owner != nullptr; }
  };
  struct Placed {
    Operation *op;
    std::vector<Slot> results, spares;
    Slot arena;
  };

  Slot take(const Expr &bytes) {
    Operation *bind = binders.lastFor(bytes), *owner = bind ? bind : function;
    return {owner, pools[owner].take(bytes)};
  }

  void release(Slot slot) {
    if (slot)
      pools[slot.owner].release(slot.number);
  }

  void visit(Operation *op) {
    Placed &places = placed.emplace_back(op);
    for (mlir::OpResult result : op->getResults()) {
      if (llvm::none_of(result.getUsers(), llvm::IsaPred<mlir::func::ReturnOp>)) {
        Slot inherited = inheritSlot(result);
        slotOf[result] = inherited ? inherited : take(typeOf(result).getBytes());
        usesLeft[result] = llvm::range_size(result.getUses());
      }
      places.results.push_back(slotOf.lookup(result));
    }
    if (op->hasTrait<Control>())
      borrowForControl(places);
    for (Value input : op->getOperands())
      if (slotOf.contains(input) && --usesLeft[input] == 0)
        release(slotOf[input]);
    for (Value result : op->getResults())
      if (result.use_empty())
        release(slotOf[result]);
  }

  /// A large result takes the place of an operand that its kernel is the last to read, as a
  /// residual sum can. A CPU then finds what it writes in its cache.
  Slot inheritSlot(mlir::OpResult result) {
    constexpr int64_t kLeastBytes = 64 << 10;
    auto kernel = dyn_cast<KernelOp>(result.getOwner());
    TensorType type = typeOf(result);
    if (!kernel || target.device != Device::Cpu || type.getBytes().estimate() < kLeastBytes)
      return {};
    for (auto [number, input] : llvm::enumerate(kernel.getInputs()))
      if (slotOf.contains(input) && usesLeft[input] == 1 && dtypeOf(input) == type.getDType() &&
          typeOf(input).getCount() == type.getCount() &&
          canOverwrite(kernel, number, result.getResultNumber(), target)) {
        markOverwritten(kernel, input);
        Slot slot = slotOf[input];
        slotOf.erase(input);
        return slot;
      }
    return {};
  }

  void borrowForControl(Placed &places) {
    Expr arena = 0;
    for (FuncOp callee : calleesOf(places.op, tables))
      arena = max(arena, callee->getAttrOfType<ExprAttr>(kArenaAttr).getValue());
    places.arena = take(arena);
    for (const std::optional<Expr> &bytes : spareSizes(places.op))
      places.spares.push_back(bytes ? take(*bytes) : Slot());
    for (Slot slot : places.spares)
      release(slot);
    release(places.arena);
  }

  std::vector<std::optional<Expr>> spareSizes(Operation *op) const {
    std::vector<std::optional<Expr>> sizes;
    for (auto [i, value] : llvm::enumerate(carriedOperands(op)))
      sizes.push_back(isCarriedInPlace(op, i, tables) ? std::nullopt
                                                      : std::optional(typeOf(value).getBytes()));
    if (isa<WhileOp>(op))
      sizes.emplace_back(bytesOf(DType::Bool));
    if (auto loop = dyn_cast<LoopOp>(op))
      for (Value whole :
           llvm::concat<Value>(loop.getOutputs().drop_front(sizes.size()), loop.getSequences())) {
        Expr bytes = itemType(typeOf(whole)).getBytes();
        bool isAligned = target.device == Device::Cpu || mod(bytes, kGpuTensorAlignment) == 0;
        sizes.push_back(isAligned ? std::nullopt : std::optional(bytes));
      }
    return sizes;
  }

  FuncOp function;
  Binders binders;
  mlir::SymbolTableCollection &tables;
  const Target &target;
  llvm::DenseMap<Operation *, Slots> pools;
  llvm::DenseMap<Value, Slot> slotOf;
  llvm::DenseMap<Value, size_t> usesLeft;
  std::vector<Placed> placed;
};

} // namespace

void planMemory(FuncOp function, const Target &target) {
  if (function.isPrivate())
    return;
  mlir::SymbolTableCollection tables;
  for (FuncOp each : functionsFrom(function))
    Planner(each, tables, target).run();
}

} // namespace plait
