#include "codegen/cuda/WarpSums.h"

namespace plait::cuda {
namespace {

std::vector<Slot> zeros(Code &code, int count, int lanes) {
  std::vector<Slot> slots;
  slots.reserve(count);
  for (int i = 0; i < count; ++i)
    slots.emplace_back(splat(code.constant(DType::F32, 0), lanes));
  return slots;
}

} // namespace

TensorCoreSums::TensorCoreSums(GpuKernel &kernel, const Expr &lane, int rows, int columns)
    : fragments(zeros(kernel.code, rows / kSide * columns / kFragmentColumns, 4)), kernel(kernel),
      rows(rows), columns(columns), byQuad(kernel.split(lane, {8, 4})),
      byLine(kernel.split(lane, {2, 2, 8})) {}

Expr TensorCoreSums::rowOf(size_t fragment, int element) const {
  return byQuad[0] + static_cast<int>(fragment) * kFragmentColumns / columns * kSide +
         element / 2 * 8;
}

Expr TensorCoreSums::columnOf(size_t fragment, int element) const {
  return byQuad[1] * 2 + static_cast<int>(fragment) * kFragmentColumns % columns + element % 2;
}

/// The multiplication wants the four quarters of a left operand with the rows varying fastest, and
/// those of two right operands with the depth varying fastest.
Val TensorCoreSums::loadSquare(const SharedTile &tile, bool isLhs) {
  Expr corner = tile.offset(byLine[isLhs ? 1 : 0] * 8, byLine[isLhs ? 0 : 1] * 8);
  return kernel.gpu.loadMatrices(kernel.code.address(tile.buffer, corner + byLine[2] * tile.stride),
                                 tile.isTransposed);
}

void TensorCoreSums::add(const SharedTile &lhs, const SharedTile &rhs, int depth) {
  for (int step = 0; step < depth; step += kSide) {
    SmallVector<Val> squares;
    for (int row = 0; row < rows; row += kSide)
      squares.push_back(loadSquare(lhs.from(row, step), true));
    addStep(squares, rhs.from(0, step));
  }
}

void TensorCoreSums::addStep(ArrayRef<Val> lhs, const SharedTile &rhs) {
  for (int column = 0; column < columns; column += kSide) {
    Val pair = loadSquare(rhs.from(column, 0), false);
    for (auto [row, square] : llvm::enumerate(lhs))
      for (int half : {0, 1}) {
        const Slot &sums = fragments[(row * columns + column) / kFragmentColumns + half];
        sums.set(kernel.gpu.multiplyMatrices(rhs.buffer.dtype, square,
                                             sliceLanes(pair, 2 * half, 2), sums.get()));
      }
  }
}

void TensorCoreSums::spill(const SharedTile &to) {
  Code &code = kernel.code;
  code.onLanes(0, 2, 2, [&](const Expr &lane) {
    for (auto [number, fragment] : llvm::enumerate(fragments))
      for (int element : {0, 2})
        code.store(to.buffer, to.offset(rowOf(number, element), columnOf(number, element) + lane),
                   sliceLanes(fragment.get(), element, 2));
  });
}

FmaSums::FmaSums(GpuKernel &kernel, const Expr &lane, int rows, int columns)
    : code(kernel.code), sums(zeros(code, rows * columns / kWarp, 1)) {
  constexpr int kDown = 4, kAcross = kWarp / kDown;
  Index place = kernel.split(lane, {kDown, kAcross});
  this->rows = {kDown, rows / kDown, place[0]};
  this->columns = {kAcross, columns / kAcross, place[1]};
}

void FmaSums::add(const SharedTile &lhs, const SharedTile &rhs, int depth) {
  // LLVM merges the loads into vectors, which run along the lines of a tile. Either way the threads
  // of a warp then read different banks.
  rows.run = lhs.isTransposed ? std::min(rows.count, kStep) : 1;
  columns.run = rhs.isTransposed ? std::min(columns.count, kStep) : 1;
  loopInGroups(code, depth, kStep, [&](const Expr &step) {
    auto read = [&](const SharedTile &tile, const Axis &axis) {
      return llvm::map_to_vector(llvm::seq(axis.count), [&](int i) {
        return code.load(tile.buffer, tile.offset(axis.at(i), step));
      });
    };
    SmallVector<Val> left = read(lhs, rows), right = read(rhs, columns);
    for (auto [i, sum] : llvm::enumerate(sums))
      sum.set(fma(left[i / columns.count], right[i % columns.count], sum.get()));
  });
}

void FmaSums::spill(const SharedTile &to) {
  for (int row = 0; row < rows.count; ++row)
    for (int column = 0; column < columns.count; ++column)
      code.store(to.buffer, to.offset(rows.at(row), columns.at(column)),
                 sums[row * columns.count + column].get());
}

} // namespace plait::cuda
