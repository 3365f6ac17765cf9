// Ops that copy elements. Each works out a list of positions, then reads or writes at them.
#include "ir/reference/Evaluators.h"
#include "support/Error.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cstring>
#include <fmt/ranges.h>
#include <numeric>

namespace plait::reference {
namespace {

void copyElement(const Tensor &from, int64_t source, const Tensor &to, int64_t target) {
  int64_t width = bytesOf(from.dtype());
  std::memcpy(&to.bytes()[target * width], &from.bytes()[source * width], width);
}

Tensor take(const Tensor &input, ArrayRef<int64_t> positions, const Sizes &sizes) {
  Tensor result(input.dtype(), sizes);
  for (int64_t i = 0; i < result.count(); ++i)
    copyElement(input, positions[i], result, i);
  return result;
}

Tensor take(const Tensor &input, const Lattice &lattice) {
  return take(input, lattice.positions(), lattice.sizes);
}

void put(const Tensor &input, const Lattice &lattice, const Tensor &result) {
  std::vector<int64_t> positions = lattice.positions();
  for (int64_t i = 0; i < input.count(); ++i)
    copyElement(input, i, result, positions[i]);
}

Tensor broadcast(const Tensor &input, const Sizes &sizes) {
  Lattice lattice(input.sizes());
  for (auto [size, stride] : llvm::zip(lattice.sizes, lattice.strides))
    stride = size == 1 ? 0 : stride;
  lattice.sizes = sizes;
  lattice.strides.resize(sizes.size());
  return take(input, lattice);
}

Tensor reshape(const Tensor &input, const Sizes &sizes) {
  if (countElements(sizes) != input.count())
    throw Error("cannot reshape {} to {}", input.sizes(), sizes);
  return input.reshaped(sizes);
}

Tensor slice(const Tensor &input, const Sizes &starts, const Sizes &sizes,
             ArrayRef<int64_t> steps) {
  Lattice lattice(input.sizes());
  lattice.sizes = sizes;
  for (auto [limit, start, size, step, stride] :
       llvm::zip(input.sizes(), starts, sizes, steps, lattice.strides)) {
    Integer last = start + Integer{size - 1} * step;
    if (size > 0 && (start < 0 || start >= limit || last < 0 || last >= limit))
      throw Error("{} elements from {} in steps of {} do not lie within an axis of size {}", size,
                  start, step, limit);
    lattice.start += size > 0 ? start * stride : 0;
    stride *= size > 1 ? step : 0;
  }
  return take(input, lattice);
}

Tensor unfold(UnfoldOp op, const Tensor &input, const Sizes &sizes) {
  Lattice lattice(input.sizes());
  lattice.sizes = sizes;
  for (auto [axis, stride, dilation] :
       llvm::zip(op.getAxes(), op.getStrides(), op.getDilations())) {
    lattice.strides.push_back(lattice.strides[axis] * dilation);
    lattice.strides[axis] *= stride;
  }
  return take(input, lattice);
}

Tensor concat(ArrayRef<Tensor> inputs, int64_t axis, const Sizes &sizes) {
  Tensor result(inputs.front().dtype(), sizes);
  Lattice piece(sizes);
  for (const Tensor &input : inputs) {
    piece.sizes = input.sizes();
    put(input, piece, result);
    piece.start += piece.sizes[axis] * piece.strides[axis];
  }
  return result;
}

std::vector<Tensor> split(const Tensor &input, int64_t axis, const Sizes &sizes) {
  if (std::reduce(sizes.begin(), sizes.end()) != input.sizes()[axis])
    throw Error("cannot split an axis of size {} into {}", input.sizes()[axis], sizes);
  std::vector<Tensor> pieces;
  Lattice piece(input.sizes());
  for (int64_t size : sizes) {
    piece.sizes[axis] = size;
    pieces.push_back(take(input, piece));
    piece.start += size * piece.strides[axis];
  }
  return pieces;
}

/// The positions of `input[:, .., indices.., :]`.
std::vector<int64_t> indexedPositions(const Tensor &input, ArrayRef<Tensor> indices, int64_t axis) {
  Lattice all(input.sizes());
  auto between = [&](int64_t first, int64_t end) {
    return all.along(llvm::to_vector(llvm::seq(first, end))).positions();
  };
  std::vector<int64_t> outer = between(0, axis), picked(indices.front().count());
  std::vector<int64_t> inner = between(axis + std::ssize(indices), std::ssize(all.sizes));
  if (outer.empty() || inner.empty()) // An index that picks no element is not checked.
    return {};
  for (const Tensor &tensor : indices) {
    int64_t size = all.sizes[axis], stride = all.strides[axis++];
    for (auto [position, number] : llvm::zip(picked, read<Integer>(tensor))) {
      auto index = static_cast<int64_t>(number);
      if (index < -size || index >= size)
        throw Error("index {} is out of range for an axis of size {}", index, size);
      position += (index < 0 ? index + size : index) * stride;
    }
  }
  std::vector<int64_t> positions;
  for (int64_t before : outer)
    for (int64_t middle : picked)
      for (int64_t after : inner)
        positions.push_back(before + middle + after);
  return positions;
}

Tensor scatter(ScatterOp op, ArrayRef<Tensor> operands) {
  const Tensor &input = operands[0];
  std::vector<int64_t> positions = indexedPositions(input, operands.drop_front(2), op.getAxis());
  return withNumberType(input.dtype(), [&]<typename Number>(Number) {
    std::vector<Number> result = read<Number>(input);
    for (auto [position, update] : llvm::zip(positions, read<Number>(operands[1])))
      result[position] = combine(op.getCombiner(), result[position], update);
    return write(input.dtype(), input.sizes(), result);
  });
}

} // namespace

Lattice::Lattice(const Sizes &sizes) : sizes(sizes), strides(sizes.size()) {
  std::exclusive_scan(sizes.rbegin(), sizes.rend(), strides.rbegin(), uint64_t{1},
                      std::multiplies());
}

Lattice Lattice::along(ArrayRef<int64_t> axes) const {
  Lattice result = *this;
  result.sizes = permuted(sizes, axes);
  result.strides = permuted(strides, axes);
  return result;
}

std::vector<int64_t> Lattice::positions() const {
  if (countElements(sizes) == 0)
    return {};
  std::vector<int64_t> result{start};
  for (auto [size, stride] : llvm::zip(sizes, strides)) {
    std::vector<int64_t> longer;
    longer.reserve(result.size() * size);
    for (int64_t position : result)
      for (int64_t i = 0; i < size; ++i)
        longer.push_back(position + i * stride);
    result = std::move(longer);
  }
  return result;
}

Tensor pad(const Tensor &input, const Tensor &fill, const Sizes &low, const Sizes &high,
           ArrayRef<int64_t> interior) {
  Sizes sizes;
  for (auto [size, before, after, gap] : llvm::zip(input.sizes(), low, high, interior)) {
    if (before < 0 || after < 0)
      throw Error("cannot pad by {} and {}", low, high);
    sizes.push_back(before + size + std::max<int64_t>(size - 1, 0) * gap + after);
  }
  Tensor result = broadcast(fill, sizes);
  Lattice inside(sizes);
  inside.sizes = input.sizes();
  for (auto [stride, before, gap] : llvm::zip(inside.strides, low, interior)) {
    inside.start += before * stride;
    stride *= gap + 1;
  }
  put(input, inside, result);
  return result;
}

std::vector<Tensor> evaluateMovement(Operation *op, const Arguments &arguments) {
  const auto &[operands, bound] = arguments;
  const Tensor &input = operands.front();
  if (auto cut = dyn_cast<SplitOp>(op))
    return split(input, cut.getAxis(), bound(cut.getSizes()));
  Sizes sizes = bound(shapeOf(op->getResult(0)));
  Tensor result =
      llvm::TypeSwitch<Operation *, Tensor>(op)
          .Case([&](ReshapeOp) { return reshape(input, sizes); })
          .Case([&](BroadcastOp) { return broadcast(input, sizes); })
          .Case([&](UnfoldOp op) { return unfold(op, input, sizes); })
          .Case([&](ConcatOp op) { return concat(operands, op.getAxis(), sizes); })
          .Case([&](ScatterOp op) { return scatter(op, operands); })
          .Case([&](PermuteOp op) {
            return take(input, Lattice(input.sizes()).along(op.getOrder()));
          })
          .Case(
              [&](SliceOp op) { return slice(input, bound(op.getStarts()), sizes, op.getSteps()); })
          .Case([&](PadOp op) {
            return pad(input, operands[1], bound(op.getLow()), bound(op.getHigh()),
                       op.getInterior());
          })
          .Case([&](GatherOp op) {
            return take(input, indexedPositions(input, operands.drop_front(), op.getAxis()), sizes);
          });
  return {result};
}

} // namespace plait::reference
