// Picks the instructions for a load or store from what its offset does with the lane.
#include "codegen/Code.h"

#include "llvm/Analysis/VectorUtils.h"

#include <algorithm>
#include <numeric>

namespace plait {
namespace {

DType storageOf(DType dtype) { return dtype == DType::Bool ? DType::U8 : dtype; }

/// The alignment of the element at `offset`, for all values of its variables.
llvm::Align alignmentAt(const Buffer &buffer, const Expr &offset) {
  int64_t bytes = bytesOf(buffer.dtype), divisor = offset.constantTerm();
  for (const Term &term : offset.terms())
    divisor = std::gcd(divisor, term.coefficient);
  return llvm::commonAlignment(llvm::Align(std::max(buffer.alignment, bytes)), divisor * bytes);
}

} // namespace

llvm::Value *Code::address(const Buffer &buffer, const Expr &offset) {
  // A constant part stays apart, where it becomes an instruction's displacement.
  Expr resolved = resolve(offset);
  llvm::Type *element = registerType(ir.getContext(), storageOf(buffer.dtype));
  llvm::Value *base =
      ir.CreateGEP(element, buffer.pointer, emit(resolved - resolved.constantTerm()).ir());
  return ir.CreateGEP(element, base, ir.getInt64(resolved.constantTerm()));
}

Code::Access Code::access(const Buffer &buffer, const Expr &offset) {
  Expr resolved = resolve(offset);
  int lanes = varies(resolved) ? active.count : 1;
  if (lanes > 1 && !varies(resolved - active.lane))
    resolved = resolved - active.lane;
  return {address(buffer, resolved), registerType(ir.getContext(), storageOf(buffer.dtype), lanes),
          alignmentAt(buffer, resolved), lanes};
}

/// Each iteration loads all the 4x4 blocks and picks its own column, and LLVM shares the work. The
/// shuffles stay within 16 bytes, where x86 has cheap ones.
std::optional<Val> Code::loadTransposed(const Buffer &buffer, const Expr &offset) {
  int count = active.count;
  if (active.step == 0 || active.mask.ir() || count % 4 != 0 || !buffer.isConstant)
    return std::nullopt;
  Expr resolved = resolve(offset), first = resolved - active.step;
  if (first.dependsOn(active.step) || !first.dependsOn(active.lane) ||
      first.strideOf(active.lane) == 1 || varies(first.substitute(active.lane, 0)))
    return std::nullopt;

  llvm::SmallVector<llvm::Value *> rows[4];
  for (int lane = 0; lane < count; ++lane)
    onLanes(first.substitute(active.lane, lane), 4, 4,
            [&](const Expr &run) { rows[lane % 4].push_back(load(buffer, run).ir()); });
  auto shuffle = [&](llvm::Value *a, llvm::Value *b, std::array<int, 4> picks) {
    llvm::SmallVector<int> mask;
    for (int lane = 0; lane < count; ++lane)
      mask.push_back(lane / 4 * 4 + picks[lane % 4]);
    return ir.CreateShuffleVector(a, b, mask);
  };
  auto step =
      static_cast<int>(llvm::cast<llvm::ConstantInt>(emit(active.step).ir())->getZExtValue());
  auto interleave = [&](int row) {
    auto whole = [&](int i) {
      return count == 4 ? rows[i][0] : llvm::concatenateVectors(ir, rows[i]);
    };
    int at = step / 2 * 2;
    llvm::Value *upper = whole(row);
    return shuffle(upper, whole(row + 1), {at, count + at, at + 1, count + at + 1});
  };
  int at = step % 2 * 2;
  llvm::Value *upper = interleave(0);
  return Val(ir, shuffle(upper, interleave(2), {at, at + 1, count + at, count + at + 1}),
             buffer.dtype);
}

/// Serves short strides, reversals and repeats, by loading the span that the lanes fall in.
std::optional<Val> Code::loadShuffled(const Buffer &buffer, const Expr &offset) {
  // Where lanes that are known to be idle would point does not matter.
  auto *known = llvm::dyn_cast_if_present<llvm::Constant>(active.mask.ir());
  auto lanes = llvm::filter_to_vector(llvm::seq(active.count), [&](int lane) {
    return !known || known->getAggregateElement(lane)->isOneValue();
  });
  Expr resolved = resolve(offset);
  if (lanes.empty() || !varies(resolved) || !varies(resolved - active.lane))
    return std::nullopt;
  Expr first = resolved.substitute(active.lane, lanes.front());
  if (varies(first))
    return std::nullopt;
  llvm::SmallVector<int> picks(active.count);
  for (int lane : lanes) {
    std::optional<int64_t> distance = (resolved.substitute(active.lane, lane) - first).constant();
    if (!distance || std::abs(*distance) >= int64_t{kLongestShuffledStride} * active.count)
      return std::nullopt;
    picks[lane] = static_cast<int>(*distance);
  }
  Val mask = known ? Val() : active.mask, span;
  auto [lowest, highest] = std::ranges::minmax(picks);
  llvm::SmallVector<int> readers(highest - lowest + 1, active.count);
  for (auto [lane, pick] : llvm::enumerate(picks)) {
    pick -= lowest;
    if (mask.ir() && readers[pick] != active.count)
      return std::nullopt; // Two lanes would have to share one bit of the mask.
    readers[pick] = static_cast<int>(lane);
  }

  auto length = static_cast<int>(readers.size());
  onLanes(first + lowest, length, length, [&](const Expr &position) {
    if (mask.ir())
      active.mask = mask.with(ir.CreateShuffleVector(
          mask.ir(), llvm::Constant::getNullValue(mask.ir()->getType()), readers));
    span = load(buffer, position);
  });
  return span.isVector() ? span.with(ir.CreateShuffleVector(span.ir(), picks)) : span;
}

Val Code::load(const Buffer &buffer, const Expr &offset) {
  if (std::optional<Val> column = loadTransposed(buffer, offset))
    return *column;
  if (std::optional<Val> shuffled = loadShuffled(buffer, offset))
    return *shuffled;
  auto [pointer, type, alignment, lanes] = access(buffer, offset);
  llvm::Value *mask = lanes > 1 ? active.mask.ir() : nullptr;
  llvm::Value *zero = llvm::Constant::getNullValue(type);
  llvm::Instruction *value = nullptr;
  if (pointer->getType()->isVectorTy()) {
    value = ir.CreateMaskedGather(type, pointer, alignment, mask, zero);
  } else if (mask) {
    value = ir.CreateMaskedLoad(type, pointer, alignment, mask, zero);
  } else {
    value = ir.CreateAlignedLoad(type, pointer, alignment);
    if (buffer.isConstant)
      value->setMetadata(llvm::LLVMContext::MD_invariant_load,
                         llvm::MDNode::get(ir.getContext(), {}));
  }
  return convert({ir, value, storageOf(buffer.dtype)}, buffer.dtype);
}

void Code::store(const Buffer &buffer, const Expr &offset, Val value) {
  assert(value.dtype() == buffer.dtype && "a store does not convert");
  auto [pointer, type, alignment, lanes] = access(buffer, offset);
  llvm::Value *mask = lanes > 1 ? active.mask.ir() : nullptr;
  llvm::Value *stored = splat(convert(value, storageOf(buffer.dtype)), lanes).ir();
  if (pointer->getType()->isVectorTy())
    ir.CreateMaskedScatter(stored, pointer, alignment, mask);
  else if (mask)
    ir.CreateMaskedStore(stored, pointer, alignment, mask);
  else
    ir.CreateAlignedStore(stored, pointer, alignment);
}

} // namespace plait
