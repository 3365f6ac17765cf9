// Quicksort, which leaves to heapsort the ranges that are short or that it has failed to shorten.
// Both work within the result. An entry there holds an element's position in its low bits, and
// above them as much of its key as fits:
//
//   the f32 at position 5 of 1000    | key: 32 bits | zeros: 22 bits | 5: 10 bits |
//
// Entries then compare as integers, ties fall to the positions, and the elements are read again
// only where a key was cut short and what is left of it does not decide.
#include "codegen/Sort.h"

namespace plait {
namespace {

int bitsOf(DType dtype) { return 8 * static_cast<int>(bytesOf(accumulatorOf(dtype))); }

/// A u64 that orders as the element does, with the element's bits at the top.
Val keyOf(Val element, bool isDescending) {
  element = widen(element);
  DType dtype = element.dtype();
  Val key = element;
  if (isFloat(dtype)) // Adding 0 makes the two zeros one.
    key = bitcast(element + 0, dtype == DType::F64 ? DType::I64 : DType::I32);
  key = convert(key, DType::U64) << (64 - 8 * bytesOf(dtype));
  constexpr uint64_t kSignBit = uint64_t{1} << 63;
  if (isFloat(dtype))
    key = select(key >= kSignBit, ~key, key | kSignBit);
  else if (isSigned(dtype))
    key = key ^ kSignBit;
  key = isDescending ? ~key : key;
  return isFloat(dtype) ? select(isNan(element), ~uint64_t{0}, key) : key;
}

class Sorter {
public:
  Sorter(Evaluator &evaluator, ArgsortOp op, const Index &point)
      : evaluator(evaluator), code(evaluator.code), op(op), point(point),
        size(shapeOf(op)[op.getAxis()]), entries(evaluator.output(0)) {
    entries.dtype = DType::U64;
    Val largest = at(size) | 1;
    llvm::IRBuilder<> &builder = code.builder();
    Val unused = largest.with(
        builder.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz, largest.ir(), builder.getFalse()));
    positionMask = code.constant(DType::U64, ~uint64_t{0}) >> unused;
    depth = (64 - unused) * 2;
  }

  void emit() {
    code.loop(size, [&](const Expr &i) { store(at(i), (key(at(i)) & ~positionMask) | at(i)); });
    quicksort();
    code.loop(size, [&](const Expr &i) { store(at(i), load(at(i)) & positionMask); });
  }

private:
  static constexpr int kShortRange = 8;
  static constexpr int64_t kDeepest = 128;

  Val at(const Expr &position) { return convert(code.index(position), DType::U64); }

  Element elementAt(Value value, Val position) {
    Element element{value, point};
    element.index[op.getAxis()] = code.name(position, size);
    return element;
  }

  Val key(Val position) {
    return keyOf(evaluator.evaluate(elementAt(op.getInput(), position)), op.getDescending());
  }

  Val load(Val position) { return code.load(entries, elementAt(op, position).offset()); }
  void store(Val position, Val entry) {
    code.store(entries, elementAt(op, position).offset(), entry);
  }

  Val precedes(Val a, Val b) {
    if (provablyLess(size, int64_t{1} << (64 - bitsOf(dtypeOf(op.getInput())))))
      return a < b;
    return code.choose((a ^ b) > positionMask, [&] { return a < b; },
                       [&] {
                         Val first = key(a & positionMask), second = key(b & positionMask);
                         return select(equal(first, second), a < b, first < second);
                       });
  }

  /// Runs `body` on each number from `begin` up to `end`.
  void count(Val begin, Val end, llvm::function_ref<void(Val)> body) {
    Slot next(begin);
    code.loopWhile([&] { return next.get() < end; },
                   [&] {
                     body(next.get());
                     next.set(next.get() + 1);
                   });
  }

  /// Sorts ranges from left to right. A stack holds the end and the depth of each that waits.
  void quicksort() {
    Buffer ends = code.local(DType::U64, kDeepest), depths = code.local(DType::U64, kDeepest);
    Slot begin(at(0)), top(at(0));
    auto level = [&] { return code.name(top.get(), kDeepest); };
    code.store(ends, 0, at(size));
    code.store(depths, 0, depth);
    code.loopWhile([&] { return begin.get() < at(size); },
                   [&] {
                     Val end = code.load(ends, level()), left = code.load(depths, level());
                     auto divide = [&] {
                       code.store(depths, level(), left - 1);
                       top.set(top.get() + 1);
                       code.store(ends, level(), partition(begin.get(), end));
                       code.store(depths, level(), left - 1);
                     };
                     auto finish = [&] {
                       heapsort(begin.get(), end - begin.get());
                       begin.set(end + 1); // A pivot lies between two ranges.
                       top.set(top.get() - 1);
                     };
                     code.when((end - begin.get() > kShortRange) & (left > 0), divide, finish);
                   });
  }

  /// Picks a pivot, moves the lesser entries before it without a branch, and says where it is.
  Val partition(Val begin, Val end) {
    Val quarter = (end - begin) >> 2, a = begin + quarter, b = a + quarter, c = b + quarter;
    Val x = load(a), y = load(b), z = load(c), rises = precedes(x, y);
    Val median = select(rises ^ precedes(y, z), select(rises ^ precedes(x, z), a, c), b);
    Val pivot = load(median);
    store(median, load(end - 1));
    Slot border(begin);
    auto putAtBorder = [&](Val entry, Val vacant) {
      store(vacant, load(border.get()));
      store(border.get(), entry);
    };
    count(begin, end - 1, [&](Val position) {
      Val entry = load(position);
      putAtBorder(entry, position);
      border.set(border.get() + convert(precedes(entry, pivot), DType::U64));
    });
    putAtBorder(pivot, end - 1);
    return border.get();
  }

  void heapsort(Val first, Val length) {
    count(at(0), length >> 1, [&](Val step) {
      Val parent = (length >> 1) - 1 - step;
      siftDown(load(first + parent), first, parent, length);
    });
    count(at(1), length, [&](Val step) {
      Val last = length - step, entry = load(first + last);
      store(first + last, load(first));
      siftDown(entry, first, at(0), last);
    });
  }

  /// Puts `entry` at `root` or below it, in the heap of `length` entries from `first` on.
  void siftDown(Val entry, Val first, Val root, Val length) {
    Slot hole(root), isOpen(code.constant(DType::Bool, true));
    code.loopWhile([&] { return isOpen.get() & (hole.get() * 2 + 1 < length); },
                   [&] {
                     Val left = hole.get() * 2 + 1, right = min(left + 1, length - 1);
                     Val a = load(first + left), b = load(first + right), isRight = precedes(a, b);
                     Val child = select(isRight, b, a);
                     isOpen.set(precedes(entry, child));
                     store(first + hole.get(), child);
                     hole.set(select(isOpen.get(), select(isRight, right, left), hole.get()));
                   });
    store(first + hole.get(), entry);
  }

  Evaluator &evaluator;
  Code &code;
  ArgsortOp op;
  const Index &point;
  Expr size;
  Buffer entries;
  Val positionMask;
  Val depth; // The partitions that may lie on the way to any range.
};

} // namespace

void emitArgsort(Evaluator &evaluator, ArgsortOp op, const Index &point) {
  Sorter(evaluator, op, point).emit();
}

} // namespace plait
