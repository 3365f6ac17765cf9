// Ops in which an element of the result depends on many elements of an operand.
#include "ir/reference/Evaluators.h"

#include "llvm/ADT/TypeSwitch.h"

#include <limits>
#include <numeric>

namespace plait::reference {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Calls `visit` on each row, in order. A row is the elements that differ only along `axes`. The
/// result is all the elements, with the changes that `visit` made.
template <typename Number, typename Visit>
std::vector<Number> forEachRow(const Tensor &input, ArrayRef<int64_t> axes, Visit visit) {
  Lattice all(input.sizes()), starts = all;
  for (int64_t axis : axes)
    starts.sizes[axis] = 1;
  std::vector<int64_t> offsets = all.along(axes).positions();
  std::vector<Number> numbers = read<Number>(input), row(offsets.size());
  for (int64_t start : starts.positions()) {
    for (auto [number, offset] : llvm::zip(row, offsets))
      number = numbers[start + offset];
    visit(row);
    for (auto [number, offset] : llvm::zip(row, offsets))
      numbers[start + offset] = number;
  }
  return numbers;
}

template <typename Number> Number neutralElement(Combiner combiner, DType dtype) {
  if (combiner == Combiner::Add || (combiner == Combiner::Max && dtype == DType::Bool))
    return 0;
  if (combiner == Combiner::Mul)
    return 1;
  double extreme = combiner == Combiner::Min ? kInfinity : -kInfinity; // Writing it saturates.
  return read<Number>(write(dtype, {}, std::vector{extreme})).front();
}

template <typename Number> void scanRow(Combiner combiner, std::vector<Number> &row) {
  for (size_t i = 1; i < row.size(); ++i)
    row[i] = combine(combiner, row[i - 1], row[i]);
}

template <typename Number> std::vector<Number> reduce(ReduceOp op, const Tensor &input) {
  Combiner combiner = op.getCombiner();
  std::vector<Number> totals;
  forEachRow<Number>(input, op.getAxes(), [&](std::vector<Number> &row) {
    scanRow(combiner, row);
    totals.push_back(row.empty() ? neutralElement<Number>(combiner, input.dtype()) : row.back());
  });
  return totals;
}

/// Replaces the elements of a row with the positions that sort it.
template <typename Number> void argsortRow(bool isDescending, std::vector<Number> &row) {
  auto positions = llvm::to_vector(llvm::seq(row.size()));
  llvm::stable_sort(positions, [&](size_t i, size_t j) {
    if (std::isnan(static_cast<double>(row[j])))
      return !std::isnan(static_cast<double>(row[i]));
    return isDescending ? row[i] > row[j] : row[i] < row[j];
  });
  row.assign(positions.begin(), positions.end());
}

void softmaxRow(std::vector<double> &row) {
  double largest = -kInfinity, total = 0;
  for (double x : row)
    largest = combine(Combiner::Max, largest, x);
  for (double &x : row) {
    x = std::exp(x - largest);
    total += x;
  }
  for (double &x : row)
    x /= total;
}

void normalizeRow(NormOp op, std::vector<double> &row) {
  auto count = static_cast<double>(row.size());
  double mean = op.getCentered() ? std::accumulate(row.begin(), row.end(), 0.0) / count : 0;
  for (double &x : row)
    x -= mean;
  double squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
  double deviation = std::sqrt(squares / count + op.getEpsilon());
  for (double &x : row)
    x /= deviation;
}

/// Adds `Count` consecutive rows of `b`, each times its factor, to a row of `sums`.
template <int Count, typename Number>
void addRows(const Number *factors, const Number *b, Number *__restrict sums, int64_t columns) {
  for (int64_t column = 0; column < columns; ++column)
    for (int k = 0; k < Count; ++k)
      sums[column] += multiply(factors[k], b[k * columns + column]);
}

/// Adds the product of `a`, [rows, depth], and `b`, [depth, columns], to `sums`, in order of depth.
template <typename Number>
void multiplyAdd(const Number *a, const Number *b, Number *sums, int64_t rows, int64_t depth,
                 int64_t columns) {
  // A few rows of `b` serve a few rows of `sums` while both are in the cache.
  constexpr int64_t kRows = 16, kDepth = 8;
  for (int64_t first = 0; first < rows; first += kRows)
    for (int64_t k = 0, step = 0; k < depth; k += step) {
      step = k + kDepth <= depth ? kDepth : 1;
      for (int64_t row = first; row < std::min(first + kRows, rows); ++row)
        (step == 1 ? addRows<1, Number> : addRows<kDepth, Number>)(a + row * depth + k,
                                                                   b + k * columns,
                                                                   sums + row * columns, columns);
    }
}

/// `a` has `sizes`, and `b` has as many matrices, of `columns` columns.
template <typename Number>
std::vector<Number> matmul(const std::vector<Number> &a, ArrayRef<int64_t> sizes,
                           const std::vector<Number> &b, int64_t columns) {
  int64_t batch = countElements(sizes.drop_back(2)), rows = sizes.end()[-2], depth = sizes.back();
  std::vector<Number> sums(batch * rows * columns);
  for (int64_t i = 0; i < batch; ++i)
    multiplyAdd(a.data() + i * rows * depth, b.data() + i * depth * columns,
                sums.data() + i * rows * columns, rows, depth, columns);
  return sums;
}

/// For each image and group: the weights times a matrix that has a column for each window.
template <typename Number>
std::vector<Number> conv(ConvOp op, const Arguments &arguments, const Sizes &sizes) {
  const Tensor &weights = arguments.operands[1];
  Sizes low = arguments.bound(op.getLow()), high = arguments.bound(op.getHigh());
  low.insert(low.begin(), 2, 0);
  high.insert(high.begin(), 2, 0);
  Tensor padded = pad(arguments.operands[0], write(weights.dtype(), {}, std::vector<Number>(1)),
                      low, high, Sizes(sizes.size()));

  Lattice taps(padded.sizes()), windows = taps;
  taps.sizes = weights.sizes();
  windows.sizes = sizes;
  taps.sizes[0] = windows.sizes[0] = windows.sizes[1] = 1;
  for (size_t axis = 2; axis < sizes.size(); ++axis) {
    taps.strides[axis] *= op.getDilations()[axis - 2];
    windows.strides[axis] *= op.getStrides()[axis - 2];
  }
  std::vector<int64_t> offsets = taps.positions(), corners = windows.positions();

  int64_t groups = op.getGroups(), rows = sizes[1] / groups;
  int64_t depth = std::ssize(offsets), columns = std::ssize(corners);
  std::vector<Number> x = read<Number>(padded), w = read<Number>(weights);
  std::vector<Number> sums(countElements(sizes)), patches;
  for (int64_t i = 0; i < sizes[0] * groups; ++i) {
    patches.clear();
    for (int64_t offset : offsets)
      for (int64_t corner : corners)
        patches.push_back(x[i * taps.sizes[1] * taps.strides[1] + offset + corner]);
    multiplyAdd(w.data() + i % groups * rows * depth, patches.data(),
                sums.data() + i * rows * columns, rows, depth, columns);
  }
  return sums;
}

std::vector<double> readTransposed(const Tensor &matrices) {
  Lattice lattice(matrices.sizes());
  std::swap(lattice.sizes.end()[-1], lattice.sizes.end()[-2]);
  std::swap(lattice.strides.end()[-1], lattice.strides.end()[-2]);
  return permuted(read<double>(matrices), lattice.positions());
}

std::vector<double> attention(AttentionOp op, ArrayRef<Tensor> operands) {
  const Tensor &query = operands[0], &key = operands[1], &value = operands[2], &bias = operands[3];
  const Sizes &sizes = bias.sizes();
  double scale = op.getScale(), fill = op.getFill();
  std::vector<double> scores =
      matmul(read<double>(query), query.sizes(), readTransposed(key), sizes.back());
  for (auto [score, addend, keep] :
       llvm::zip(scores, read<double>(bias), read<Integer>(operands[4])))
    score = keep ? scale * score + addend : fill;
  // Rounding matters here: it is how a large bias swallows the scores of a masked row.
  std::vector<double> weights =
      forEachRow<double>(write(op.getDtype(), sizes, scores), std::ssize(sizes) - 1, softmaxRow);
  if (op.getZeroNans())
    std::ranges::replace_if(weights, [](double weight) { return std::isnan(weight); }, 0.0);
  return matmul(weights, sizes, read<double>(value), value.sizes().back());
}

} // namespace

Tensor evaluateReduction(Operation *op, const Arguments &arguments) {
  const Tensor &input = arguments.operands.front(), &last = arguments.operands.back();
  Sizes sizes = arguments.bound(shapeOf(op->getResult(0)));
  auto result = [&](const auto &numbers) {
    return write(dtypeOf(op->getResult(0)), sizes, numbers);
  };
  return withNumberType(input.dtype(), [&]<typename Number>(Number) -> Tensor {
    return llvm::TypeSwitch<Operation *, Tensor>(op)
        .Case([&](ReduceOp op) { return result(reduce<Number>(op, input)); })
        .Case([&](ScanOp op) {
          return result(forEachRow<Number>(input, op.getAxis(),
                                           [&](auto &row) { scanRow(op.getCombiner(), row); }));
        })
        .Case([&](ArgsortOp op) {
          return result(forEachRow<Number>(
              input, op.getAxis(), [&](auto &row) { argsortRow(op.getDescending(), row); }));
        })
        .Case([&](MatmulOp) {
          return result(
              matmul(read<Number>(input), input.sizes(), read<Number>(last), sizes.back()));
        })
        .Case([&](ConvOp op) { return result(conv<Number>(op, arguments, sizes)); })
        .Case([&](AttentionOp op) { return result(attention(op, arguments.operands)); })
        .Case([&](SoftmaxOp op) {
          return result(forEachRow<double>(input, op.getAxis(), softmaxRow));
        })
        .Case([&](NormOp op) {
          return result(
              forEachRow<double>(input, op.getAxes(), [&](auto &row) { normalizeRow(op, row); }));
        });
  });
}

} // namespace plait::reference
