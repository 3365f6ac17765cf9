// Results whose lifetimes do not overlap share a slot of the arena. A slot is as large as the
// largest of its results, so one plan serves all values of the symbols.
#include "ir/Arena.h"
#include "ir/Dialect.h"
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

} // namespace

void planMemory(mlir::func::FuncOp function, const Target &) {
  Slots slots;
  llvm::DenseMap<Value, size_t> slotOf, usesLeft;
  for (KernelOp kernel : function.getOps<KernelOp>()) {
    for (Value result : kernel.getResults())
      if (llvm::none_of(result.getUsers(), llvm::IsaPred<mlir::func::ReturnOp>)) {
        slotOf[result] = slots.take(typeOf(result).getBytes());
        usesLeft[result] = llvm::range_size(result.getUses());
      }
    for (Value input : kernel.getInputs())
      if (slotOf.contains(input) && --usesLeft[input] == 0)
        slots.release(slotOf[input]);
  }

  std::vector<Expr> offsets = slots.offsets();
  for (KernelOp kernel : function.getOps<KernelOp>()) {
    Shape places;
    for (Value result : kernel.getResults())
      places.push_back(offsets[slotOf.lookup(result)]);
    kernel->setAttr(kOffsetsAttr, ShapeAttr::get(function.getContext(), places));
  }
  function->setAttr(kArenaAttr, ExprAttr::get(function.getContext(), offsets.back()));
}

} // namespace plait
