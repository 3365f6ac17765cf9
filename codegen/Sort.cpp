// Heapsort, since it needs no memory but the result's. An entry holds an element's position in its
// low bits, and above them as much of its key as fits:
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
    Val count = at(size) | 1;
    llvm::IRBuilder<> &builder = code.builder();
    Val unused = count.with(
        builder.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz, count.ir(), builder.getFalse()));
    positionMask = code.constant(DType::U64, ~uint64_t{0}) >> unused;
  }

  void emit() {
    code.loop(size, [&](const Expr &i) { store(at(i), (key(at(i)) & ~positionMask) | at(i)); });
    Expr parents = floorDiv(size, 2);
    code.loop(parents, [&](const Expr &i) {
      Val parent = at(parents - 1 - i);
      siftDown(load(parent), parent, at(size));
    });
    code.loop(size, [&](const Expr &i) {
      Val last = at(size - 1 - i), largest = load(at(0));
      siftDown(load(last), at(0), last);
      store(last, largest & positionMask);
    });
  }

private:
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

  /// Puts `entry` into the heap that ends before `end`, at `root` or below. Entries mostly belong
  /// near the leaves, so the hole goes all the way down and then back up.
  void siftDown(Val entry, Val root, Val end) {
    Slot hole(root);
    auto fillFrom = [&](Val position, Val moved) {
      store(hole.get(), moved);
      hole.set(position);
    };
    code.loopWhile([&] { return hole.get() * 2 + 1 < end; },
                   [&] {
                     Val left = hole.get() * 2 + 1, right = min(left + 1, end - 1);
                     Val a = load(left), b = load(right), isRight = precedes(a, b);
                     fillFrom(select(isRight, right, left), select(isRight, b, a));
                   });
    auto parent = [&] { return (hole.get() - 1) >> 1; };
    code.loopWhile(
        [&] {
          return code.choose(
              hole.get() > root, [&] { return precedes(load(parent()), entry); },
              [&] { return code.constant(DType::Bool, false); });
        },
        [&] { fillFrom(parent(), load(parent())); });
    store(hole.get(), entry);
  }

  Evaluator &evaluator;
  Code &code;
  ArgsortOp op;
  const Index &point;
  Expr size;
  Buffer entries;
  Val positionMask;
};

} // namespace

void emitArgsort(Evaluator &evaluator, ArgsortOp op, const Index &point) {
  Sorter(evaluator, op, point).emit();
}

} // namespace plait
