// A kernel spreads the rows of a reduction over threads. Where there are few rows and they are
// long, two reductions in turn do better: the first has many rows, and the second has little to do.
#include "passes/Formula.h"
#include "passes/Passes.h"

#include <cmath>

namespace plait {
namespace {

bool hasTooFewRows(ReduceOp op, const Target &target) {
  constexpr int64_t kLeastElements = 1 << 15;
  TensorType input = typeOf(op.getInput());
  int64_t rows = typeOf(op).getCount().estimate(), elements = input.getCount().estimate();
  bool keepsLastAxis = typeOf(op).getSize(-1) != 1; // Neighbouring rows then share a vector.
  if (!keepsLastAxis && elements < rows * (kLeastElements / 2))
    return false; // A norm or softmax is better off in one kernel.
  // The threads of a GPU's block share rows already, and a second launch costs more.
  bool isGpu = target.device == Device::Cuda;
  int64_t leastLength = isGpu ? 2048 : 128, rowsTogether = isGpu ? 4 : 32;
  int64_t wanted = isGpu ? target.multiprocessors : 16;
  int64_t matrix = product(ArrayRef(input.getShape()).drop_front(op.getAxes().front())).estimate();
  // A CPU also walks down the columns of a matrix slowly, once that outgrows its cache.
  bool leavesCache = keepsLastAxis && !isGpu && matrix > target.l2Bytes;
  return elements >= kLeastElements && elements >= rows * leastLength &&
         (leavesCache || rows < wanted * (keepsLastAxis ? rowsTogether : 1));
}

/// The number of equal parts, near the square root, to cut an axis into. Each step down a column is
/// a stream from memory, and a CPU follows only so many.
std::optional<int64_t> countParts(const Expr &size, bool isCpuColumn) {
  constexpr int64_t kMostStreams = 20, kMostParts = 256;
  int64_t length = size.constant().value_or(0);
  auto most =
      std::max<int64_t>(std::llround(std::sqrt(length)), isCpuColumn ? length / kMostStreams : 0);
  most = std::min(most, kMostParts);
  for (int64_t parts = most; parts > std::max<int64_t>(most / 16, 1); --parts)
    if (length % parts == 0)
      return parts;
  return std::nullopt;
}

void split(ReduceOp op, const Target &target) {
  mlir::ImplicitLocOpBuilder builder(op.getLoc(), op);
  Shape shape = shapeOf(op.getInput());
  auto axes = llvm::filter_to_vector(op.getAxes(), [&](int64_t axis) { return shape[axis] != 1; });
  int64_t first = axes.front();
  if (axes.size() == 1) {
    std::optional<int64_t> parts =
        countParts(shape[first], target.device == Device::Cpu && typeOf(op).getSize(-1) != 1);
    if (!parts)
      return;
    shape[first] = floorDiv(shape[first], *parts);
    shape.insert(shape.begin() + first, *parts);
    axes.push_back(first + 1);
  }
  DType dtype = dtypeOf(op);
  Formula input = Formula(builder, op.getInput()).cast(accumulatorOf(dtype)).reshape(shape);
  Formula partial = input.reduce(op.getCombiner(), ArrayRef(axes).drop_front());
  op.replaceAllUsesWith(
      Value(partial.reduce(op.getCombiner(), first).cast(dtype).reshape(shapeOf(op))));
  op.erase();
}

} // namespace

void splitReductions(mlir::func::FuncOp function, const Target &target) {
  for (ReduceOp op : llvm::to_vector(function.getOps<ReduceOp>()))
    if (!op.getAxes().empty() && hasTooFewRows(op, target))
      split(op, target);
}

} // namespace plait
