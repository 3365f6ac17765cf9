// Type inference, which is also how ops are verified.
#include "ir/Dialect.h"
#include "ir/Winograd.h"

#include <fmt/ranges.h>
#include <numeric>

namespace plait {
namespace {

using mlir::LogicalResult;
using Axes = ArrayRef<int64_t>;

/// Where an inference puts its result or its complaint.
struct Inference {
  mlir::MLIRContext *context;
  std::optional<mlir::Location> loc;
  llvm::SmallVectorImpl<mlir::Type> &types;

  LogicalResult result(Shape shape, DType dtype) const {
    types.push_back(TensorType::get(context, std::move(shape), dtype));
    return mlir::success();
  }

  LogicalResult result(TensorType type) const { return result(type.getShape(), type.getDType()); }

  template <typename... Args>
  LogicalResult fail(fmt::format_string<Args...> format, Args &&...args) const {
    return mlir::emitOptionalError(loc, fmt::format(format, std::forward<Args>(args)...));
  }
};

std::string show(Value value) { return fmt::format("{}{}", dtypeOf(value), shapeOf(value)); }

bool hasAxis(Value value, int64_t axis) { return axis >= 0 && axis < typeOf(value).getRank(); }

bool hasDistinctAxes(Value value, Axes axes) {
  return llvm::all_of(
      axes, [&](int64_t axis) { return hasAxis(value, axis) && llvm::count(axes, axis) == 1; });
}

bool hasAscendingAxes(Value value, Axes axes) {
  return hasDistinctAxes(value, axes) && llvm::is_sorted(axes);
}

bool arePositive(ArrayRef<int64_t> values, size_t count) {
  return values.size() == count && llvm::all_of(values, [](int64_t value) { return value > 0; });
}

bool areSizes(ArrayRef<Expr> sizes, size_t count) {
  return sizes.size() == count &&
         llvm::none_of(sizes, [](const Expr &size) { return provablyLess(size, 0); });
}

bool canCombine(Combiner combiner, Value value) {
  return dtypeOf(value) != DType::Bool || (combiner != Combiner::Add && combiner != Combiner::Mul);
}

Expr countWindows(const Expr &size, const Expr &window, int64_t stride, int64_t dilation) {
  return max(floorDiv(size - (window - 1) * dilation - 1, stride) + 1, 0);
}

/// The shape of `input[:, .., indices.., :]`.
std::optional<Shape> indexedShape(Value input, mlir::ValueRange indices, int64_t axis) {
  auto end = axis + static_cast<int64_t>(indices.size());
  if (indices.empty() || axis < 0 || !hasAxis(input, end - 1) ||
      !llvm::all_equal(indices.getTypes()))
    return std::nullopt;
  ArrayRef<Expr> sizes = shapeOf(input);
  Shape shape = sizes.take_front(axis);
  llvm::append_range(shape, shapeOf(indices.front()));
  llvm::append_range(shape, sizes.drop_front(end));
  return shape;
}

/// A contraction's operands agree in type, or are the bytes that processors multiply, and its
/// result is at least as wide.
bool canContract(Value lhs, Value rhs, DType result) {
  DType dtype = dtypeOf(lhs);
  if (dtype == DType::U8 && dtypeOf(rhs) == DType::I8)
    return result == DType::I32;
  DType wide = dtype == DType::I16 ? DType::I32 : accumulatorOf(dtype);
  return dtype == dtypeOf(rhs) && (result == dtype || result == wide);
}

LogicalResult infer(const Inference &out, ConstantOp::Adaptor op) {
  mlir::ShapedType type = op.getValue().getType();
  std::optional<DType> dtype = fromBuiltinType(type.getElementType());
  if (!dtype)
    return out.fail("the literal's element type is not one of Plait's");
  return out.result({type.getShape().begin(), type.getShape().end()}, *dtype);
}

LogicalResult infer(const Inference &out, ParameterOp::Adaptor op) {
  for (const Expr &size : op.getShape())
    if (size.constant().value_or(-1) < 0)
      return out.fail("a parameter cannot have the shape {}", op.getShape());
  return out.result(op.getShape(), op.getDtype());
}

LogicalResult infer(const Inference &out, IotaOp::Adaptor op) {
  if (!areSizes(op.getSize(), 1))
    return out.fail("{} is not a size", op.getSize());
  return out.result({op.getSize()}, DType::I64);
}

LogicalResult infer(const Inference &out, SizeOp::Adaptor) { return out.result({}, DType::I64); }

LogicalResult infer(const Inference &out, CompareOp::Adaptor op) {
  if (op.getLhs().getType() != op.getRhs().getType())
    return out.fail("cannot compare {} with {}", show(op.getLhs()), show(op.getRhs()));
  return out.result(shapeOf(op.getLhs()), DType::Bool);
}

LogicalResult infer(const Inference &out, SelectOp::Adaptor op) {
  Value a = op.getOnTrue(), b = op.getOnFalse();
  if (a.getType() != b.getType() || shapeOf(op.getCondition()) != shapeOf(a))
    return out.fail("{} cannot select from {} and {}", show(op.getCondition()), show(a), show(b));
  return out.result(typeOf(a));
}

LogicalResult infer(const Inference &out, CastOp::Adaptor op) {
  return out.result(shapeOf(op.getInput()), op.getDtype());
}

LogicalResult infer(const Inference &out, BitcastOp::Adaptor op) {
  if (op.getDtype() == DType::Bool || bytesOf(op.getDtype()) != bytesOf(dtypeOf(op.getInput())))
    return out.fail("cannot read the bits of {} as {}", show(op.getInput()), op.getDtype());
  return out.result(shapeOf(op.getInput()), op.getDtype());
}

LogicalResult infer(const Inference &out, NibbleOp::Adaptor op) {
  if (dtypeOf(op.getWords()) != DType::I32 || shapeOf(op.getWords()) != shapeOf(op.getPositions()))
    return out.fail("cannot take nibbles of {} at {}", show(op.getWords()),
                    show(op.getPositions()));
  return out.result(typeOf(op.getWords()));
}

LogicalResult infer(const Inference &out, DequantizeOp::Adaptor op) {
  Value codes = op.getCodes(), scales = op.getScales(), zeros = op.getZeros();
  auto divides = [](const Expr &blocks, const Expr &size) {
    return blocks == size || (blocks.constant().value_or(0) > 0 && mod(size, blocks) == 0);
  };
  if (dtypeOf(codes) != dtypeOf(zeros) || shapeOf(scales) != shapeOf(zeros) ||
      !std::ranges::equal(shapeOf(scales), shapeOf(codes), divides))
    return out.fail("cannot dequantize {} with the scales {} and the zeros {}", show(codes),
                    show(scales), show(zeros));
  if (op.getBits() != 8 && (op.getBits() != 4 || bytesOf(dtypeOf(codes)) != 1))
    return out.fail("`bits` is 8, or for bytes 4, and not {}", op.getBits());
  return out.result(shapeOf(codes), dtypeOf(scales));
}

LogicalResult infer(const Inference &out, ReshapeOp::Adaptor op) {
  const Shape &shape = op.getShape();
  if (!areSizes(shape, shape.size()) ||
      provablyUnequal(product(shape), typeOf(op.getInput()).getCount()))
    return out.fail("cannot reshape {} to {}", show(op.getInput()), shape);
  return out.result(shape, dtypeOf(op.getInput()));
}

LogicalResult infer(const Inference &out, PermuteOp::Adaptor op) {
  Value input = op.getInput();
  if (op.getOrder().size() != shapeOf(input).size() || !hasDistinctAxes(input, op.getOrder()))
    return out.fail("{} does not permute the axes of {}", op.getOrder(), show(input));
  return out.result(permuted(shapeOf(input), op.getOrder()), dtypeOf(input));
}

LogicalResult infer(const Inference &out, BroadcastOp::Adaptor op) {
  const Shape &from = shapeOf(op.getInput()), &to = op.getShape();
  auto grows = [](const Expr &a, const Expr &b) { return a == 1 || a == b; };
  if (!areSizes(to, to.size()) || (!from.empty() && !std::ranges::equal(from, to, grows)))
    return out.fail("cannot broadcast {} to {}", show(op.getInput()), to);
  return out.result(to, dtypeOf(op.getInput()));
}

LogicalResult infer(const Inference &out, SliceOp::Adaptor op) {
  const Shape &sizes = shapeOf(op.getInput());
  bool fits = areSizes(op.getShape(), sizes.size()) && op.getStarts().size() == sizes.size() &&
              op.getSteps().size() == sizes.size();
  for (size_t axis = 0; fits && axis < sizes.size(); ++axis) {
    const Expr &count = op.getShape()[axis], &first = op.getStarts()[axis];
    for (const Expr &end : {first, first + (count - 1) * op.getSteps()[axis]})
      if (provablyLess(0, count) && (provablyLess(end, 0) || provablyAtMost(sizes[axis], end)))
        fits = false;
  }
  if (!fits)
    return out.fail("{} elements from {} in steps of {} do not lie within {}", op.getShape(),
                    op.getStarts(), op.getSteps(), show(op.getInput()));
  return out.result(op.getShape(), dtypeOf(op.getInput()));
}

LogicalResult infer(const Inference &out, PadOp::Adaptor op) {
  TensorType input = typeOf(op.getInput());
  Shape shape = input.getShape(), gaps(op.getInterior().begin(), op.getInterior().end());
  if (op.getFill().getType() != input.withShape({}))
    return out.fail("cannot pad {} with {}", show(op.getInput()), show(op.getFill()));
  if (!areSizes(op.getLow(), shape.size()) || !areSizes(op.getHigh(), shape.size()) ||
      !areSizes(gaps, shape.size()))
    return out.fail("cannot pad {} by {}, {} and {}", show(op.getInput()), op.getLow(),
                    op.getHigh(), gaps);
  for (auto [size, low, high, gap] : llvm::zip(shape, op.getLow(), op.getHigh(), gaps))
    size = low + size + max(size - 1, 0) * gap + high;
  return out.result(shape, input.getDType());
}

LogicalResult infer(const Inference &out, UnfoldOp::Adaptor op) {
  size_t count = op.getAxes().size();
  if (!hasDistinctAxes(op.getInput(), op.getAxes()) || !arePositive(op.getWindow(), count) ||
      !arePositive(op.getStrides(), count) || !arePositive(op.getDilations(), count))
    return out.fail("cannot slide a window {} with strides {} and dilations {} along axes {} of {}",
                    op.getWindow(), op.getStrides(), op.getDilations(), op.getAxes(),
                    show(op.getInput()));
  Shape shape = shapeOf(op.getInput());
  for (auto [axis, window, stride, dilation] :
       llvm::zip(op.getAxes(), op.getWindow(), op.getStrides(), op.getDilations())) {
    shape[axis] = countWindows(shape[axis], window, stride, dilation);
    shape.emplace_back(window);
  }
  return out.result(shape, dtypeOf(op.getInput()));
}

LogicalResult infer(const Inference &out, ConcatOp::Adaptor op) {
  int64_t axis = op.getAxis();
  if (op.getInputs().empty() || !hasAxis(op.getInputs().front(), axis))
    return out.fail("there is no axis {} to join", axis);
  Value first = op.getInputs().front();
  Shape shape = shapeOf(first);
  Expr total = 0;
  for (Value input : op.getInputs()) {
    if (hasAxis(input, axis))
      shape[axis] = shapeOf(input)[axis];
    if (input.getType() != typeOf(first).withShape(shape))
      return out.fail("cannot join {} and {} along axis {}", show(first), show(input), axis);
    total = total + shape[axis];
  }
  shape[axis] = total;
  return out.result(shape, dtypeOf(first));
}

LogicalResult infer(const Inference &out, SplitOp::Adaptor op) {
  Value input = op.getInput();
  const Shape &sizes = op.getSizes();
  Expr total = std::accumulate(sizes.begin(), sizes.end(), Expr(0));
  if (!hasAxis(input, op.getAxis()) || sizes.empty() || !areSizes(sizes, sizes.size()) ||
      provablyUnequal(total, shapeOf(input)[op.getAxis()]))
    return out.fail("cannot split axis {} of {} into {}", op.getAxis(), show(input), sizes);
  Shape shape = shapeOf(input);
  for (const Expr &size : sizes) {
    shape[op.getAxis()] = size;
    out.types.push_back(typeOf(input).withShape(shape));
  }
  return mlir::success();
}

LogicalResult infer(const Inference &out, GatherOp::Adaptor op) {
  if (auto shape = indexedShape(op.getInput(), op.getIndices(), op.getAxis()))
    return out.result(*shape, dtypeOf(op.getInput()));
  return out.fail("indices of one shape are needed for axes of {} from {} on", show(op.getInput()),
                  op.getAxis());
}

LogicalResult infer(const Inference &out, ScatterOp::Adaptor op) {
  Value input = op.getInput();
  auto shape = indexedShape(input, op.getIndices(), op.getAxis());
  if (!shape || op.getUpdates().getType() != typeOf(input).withShape(*shape) ||
      !canCombine(op.getCombiner(), input))
    return out.fail("cannot scatter {} into {} at these indices", show(op.getUpdates()),
                    show(input));
  return out.result(typeOf(input));
}

LogicalResult infer(const Inference &out, ArgsortOp::Adaptor op) {
  if (!hasAxis(op.getInput(), op.getAxis()))
    return out.fail("{} has no axis {}", show(op.getInput()), op.getAxis());
  return out.result(shapeOf(op.getInput()), DType::I64);
}

LogicalResult checkCombining(const Inference &out, Combiner combiner, Value input, Axes axes) {
  if (hasAscendingAxes(input, axes) && combiner != Combiner::Replace && canCombine(combiner, input))
    return mlir::success();
  return out.fail("cannot apply '{}' along axes {} of {}", stringifyCombiner(combiner).str(), axes,
                  show(input));
}

LogicalResult infer(const Inference &out, ReduceOp::Adaptor op) {
  if (failed(checkCombining(out, op.getCombiner(), op.getInput(), op.getAxes())))
    return mlir::failure();
  Shape shape = shapeOf(op.getInput());
  for (int64_t axis : op.getAxes())
    shape[axis] = 1;
  return out.result(shape, dtypeOf(op.getInput()));
}

LogicalResult infer(const Inference &out, ScanOp::Adaptor op) {
  if (failed(checkCombining(out, op.getCombiner(), op.getInput(), op.getAxis())))
    return mlir::failure();
  return out.result(typeOf(op.getInput()));
}

LogicalResult infer(const Inference &out, MatmulOp::Adaptor op) {
  ArrayRef<Expr> a = shapeOf(op.getLhs()), b = shapeOf(op.getRhs());
  if (a.size() < 2 || a.size() != b.size() || a.drop_back(2) != b.drop_back(2) ||
      a.back() != b.drop_back().back() || !canContract(op.getLhs(), op.getRhs(), op.getDtype()))
    return out.fail("cannot multiply {} by {} into {}", show(op.getLhs()), show(op.getRhs()),
                    op.getDtype());
  Shape shape = a;
  shape.back() = b.back();
  return out.result(shape, op.getDtype());
}

LogicalResult infer(const Inference &out, GradientOp::Adaptor op) {
  mlir::ValueRange values = op.getValues();
  int64_t count = op.getCount();
  if (count < 0 || count > std::ssize(values) / 2)
    return out.fail("there are not {} outputs and as many cotangents", count);
  for (auto [output, cotangent] : llvm::zip(values.take_front(count), values.drop_front(count)))
    if (output.getType() != cotangent.getType())
      return out.fail("{} cannot be the cotangent of {}", show(cotangent), show(output));
  llvm::append_range(out.types, values.drop_front(2 * count).getTypes());
  return mlir::success();
}

LogicalResult infer(const Inference &out, ConvOp::Adaptor op) {
  const Shape &x = shapeOf(op.getInput()), &w = shapeOf(op.getWeights());
  size_t space = op.getStrides().size();
  int64_t groups = op.getGroups();
  if (space == 0 || x.size() != space + 2 || w.size() != x.size() || groups < 1 ||
      x[1] != w[1] * groups || mod(w[0], groups) != 0 ||
      !canContract(op.getInput(), op.getWeights(), op.getDtype()))
    return out.fail("cannot convolve {} with {} in {} group(s) over {} axes", show(op.getInput()),
                    show(op.getWeights()), groups, space);
  if (!arePositive(op.getStrides(), space) || !arePositive(op.getDilations(), space) ||
      !areSizes(op.getLow(), space) || !areSizes(op.getHigh(), space))
    return out.fail("strides {}, dilations {} and padding {}, {} do not suit {} axes",
                    op.getStrides(), op.getDilations(), op.getLow(), op.getHigh(), space);
  Shape shape{x[0], w[0]};
  for (size_t i = 0; i < space; ++i) {
    if (w[i + 2].constant().value_or(0) < 1)
      return out.fail("the window of {} is not of a fixed, positive size", show(op.getWeights()));
    shape.push_back(countWindows(op.getLow()[i] + x[i + 2] + op.getHigh()[i], w[i + 2],
                                 op.getStrides()[i], op.getDilations()[i]));
  }
  return out.result(shape, op.getDtype());
}

LogicalResult infer(const Inference &out, WinogradOp::Adaptor op) {
  const Shape &x = shapeOf(op.getInput()), &w = shapeOf(op.getWeights());
  size_t space = op.getWindow().size();
  if (space == 0 || x.size() != space + 2 || !arePositive(op.getWindow(), space) ||
      !arePositive(op.getTile(), space))
    return out.fail("window {} and tile {} do not suit {}", op.getWindow(), op.getTile(),
                    show(op.getInput()));
  bool isWhole = op.getDtype() == DType::I32;
  int64_t mostPoints = isWhole ? WinogradAxis::kMostWholePoints : WinogradAxis::kMostPoints;
  Shape shape{x.front()};
  Expr depth = x.back();
  for (auto [size, window, tile] :
       llvm::zip(ArrayRef(x).drop_front(), op.getWindow(), op.getTile())) {
    if (tile - 1 > mostPoints - window)
      return out.fail("a tile of {} is too large for a window of {}", tile, window);
    depth = depth * (tile + window - 1);
    shape.push_back(countWindows(size, window, 1, 1));
  }
  DType operands = isWhole ? DType::I16 : DType::F32;
  if (w.size() != 2 || w[0] != depth || dtypeOf(op.getWeights()) != operands ||
      accumulatorOf(dtypeOf(op.getInput())) != operands ||
      (isWhole ? mod(x.back(), 2) != 0 : accumulatorOf(op.getDtype()) != DType::F32))
    return out.fail("cannot convolve {} with {} into {}", show(op.getInput()),
                    show(op.getWeights()), op.getDtype());
  shape.push_back(w[1]);
  return out.result(shape, op.getDtype());
}

LogicalResult infer(const Inference &out, AttentionOp::Adaptor op) {
  TensorType query = typeOf(op.getQuery()), value = typeOf(op.getValue());
  if (query.getRank() >= 2 && value.getRank() == query.getRank()) {
    auto matrices = [&](const Expr &rows, const Expr &columns) {
      Shape shape = ArrayRef(query.getShape()).drop_back(2);
      shape.insert(shape.end(), {rows, columns});
      return query.withShape(shape);
    };
    Expr queries = query.getSize(-2), keys = value.getSize(-2);
    TensorType scores = matrices(queries, keys).withDType(op.getDtype());
    if (op.getKey().getType() == matrices(keys, query.getSize(-1)) &&
        value == matrices(keys, value.getSize(-1)) && op.getBias().getType() == scores &&
        shapeOf(op.getKeep()) == scores.getShape() &&
        canContract(op.getQuery(), op.getKey(), op.getDtype()))
      return out.result(matrices(queries, value.getSize(-1)).withDType(op.getDtype()));
  }
  return out.fail("query {}, key {}, value {}, bias {} and keep {} do not fit", show(op.getQuery()),
                  show(op.getKey()), show(op.getValue()), show(op.getBias()), show(op.getKeep()));
}

LogicalResult infer(const Inference &out, SoftmaxOp::Adaptor op) {
  if (!hasAxis(op.getInput(), op.getAxis()))
    return out.fail("{} has no axis {}", show(op.getInput()), op.getAxis());
  return out.result(typeOf(op.getInput()));
}

LogicalResult infer(const Inference &out, NormOp::Adaptor op) {
  if (!hasAscendingAxes(op.getInput(), op.getAxes()))
    return out.fail("{} are not ascending axes of {}", op.getAxes(), show(op.getInput()));
  return out.result(typeOf(op.getInput()));
}

/// The parser infers types before it verifies, so attributes may be missing or operands foreign.
template <typename Adaptor> LogicalResult checkAndInfer(const Inference &out, Adaptor op) {
  if (!llvm::all_of(op.getOperands().getTypes(), llvm::IsaPred<TensorType>))
    return out.fail("an operand is not a Plait tensor");
  if (failed(op.verify(out.loc.value_or(mlir::UnknownLoc::get(out.context)))))
    return mlir::failure();
  return infer(out, op);
}

} // namespace

#define PLAIT_INFER(Op)                                                                            \
  LogicalResult Op::inferReturnTypes(mlir::MLIRContext *context,                                   \
                                     std::optional<mlir::Location> loc, Adaptor op,                \
                                     llvm::SmallVectorImpl<mlir::Type> &types) {                   \
    return checkAndInfer({context, loc, types}, op);                                               \
  }
PLAIT_INFER(ConstantOp)
PLAIT_INFER(ParameterOp)
PLAIT_INFER(IotaOp)
PLAIT_INFER(SizeOp)
PLAIT_INFER(CompareOp)
PLAIT_INFER(SelectOp)
PLAIT_INFER(CastOp)
PLAIT_INFER(BitcastOp)
PLAIT_INFER(NibbleOp)
PLAIT_INFER(DequantizeOp)
PLAIT_INFER(ReshapeOp)
PLAIT_INFER(PermuteOp)
PLAIT_INFER(BroadcastOp)
PLAIT_INFER(SliceOp)
PLAIT_INFER(PadOp)
PLAIT_INFER(UnfoldOp)
PLAIT_INFER(ConcatOp)
PLAIT_INFER(SplitOp)
PLAIT_INFER(GatherOp)
PLAIT_INFER(ScatterOp)
PLAIT_INFER(ArgsortOp)
PLAIT_INFER(ReduceOp)
PLAIT_INFER(ScanOp)
PLAIT_INFER(MatmulOp)
PLAIT_INFER(GradientOp)
PLAIT_INFER(ConvOp)
PLAIT_INFER(AttentionOp)
PLAIT_INFER(SoftmaxOp)
PLAIT_INFER(NormOp)
PLAIT_INFER(WinogradOp)
#undef PLAIT_INFER

} // namespace plait
