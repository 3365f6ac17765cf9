#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"

namespace plait::importer {
namespace {

using Reduce = Array (*)(Array, const Ints &, bool);

// No axes means all of them, unless `noop_with_empty_axes` is set.
template <Reduce Apply> Array reduction(Node &node) {
  Array x = node.input(0);
  std::optional<Array> given = node.list("axes", 1);
  Ints axes = given && given->count() != 0 ? toInts(*given) : Ints{};
  if (!node.flag("noop_with_empty_axes") && axes.empty())
    axes = axisRange(0, x.rank());
  return astype(Apply(x, axes, node.flag("keepdims", true)), x.dtype());
}

template <int P> Array norm(Array x, const Ints &axes, bool keepDims) {
  return vectorNorm(x, P, axes, keepDims);
}

Array logSum(Array x, const Ints &axes, bool keepDims) {
  return log(sum(widen(x), axes, keepDims));
}

Array sumOfSquares(Array x, const Ints &axes, bool keepDims) {
  return sum(square(widen(x)), axes, keepDims);
}

template <Array (*Find)(Array, int64_t, bool, Tie)> Array position(Node &node) {
  return Find(node.input(0), node.integer("axis", 0), node.flag("keepdims", true),
              node.flag("select_last_index") ? Tie::Last : Tie::First);
}

template <Array (*Scan)(Array, int64_t, ScanOptions)> Array cumulative(Node &node) {
  return Scan(node.input(0), toInt(node.input(1)),
              {.reverse = node.flag("reverse"), .exclusive = node.flag("exclusive")});
}

template <Reduce Apply> Array globalPool(Node &node) {
  Array x = node.input(0);
  return Apply(x, axisRange(2, x.rank()), true);
}

Array importGlobalLpPool(Node &node) {
  Array x = node.input(0);
  return vectorNorm(x, static_cast<double>(node.integer("p", 2)), axisRange(2, x.rank()), true);
}

Arrays importTopK(Node &node) {
  Array x = node.input(0);
  int64_t axis = node.integer("axis", -1);
  Expr count = node.opset < 10 ? node.get<int64_t>("k") : toSize(node.input(1));
  node.ignore({"sorted"});
  Array positions = narrow(argsort(x, axis, node.flag("largest", true)), axis, 0, count);
  return {takeAlongAxis(x, positions, axis), positions};
}

Array importEinsum(Node &node) { return einsum(node.get<std::string>("equation"), node.inputs()); }

Array importGemm(Node &node) {
  auto operand = [&](size_t index, std::string_view isTransposed) {
    Array x = node.input(index);
    return node.flag(isTransposed) && x.rank() > 1 ? swapAxes(x, -2, -1) : x;
  };
  auto scaled = [](Array x, double factor) {
    return factor == 1 ? x : (isFloat(x.dtype()) ? x : astype(x, DType::F64)) * factor;
  };
  Array y = scaled(matmul(operand(0, "transA"), operand(1, "transB")), node.real("alpha", 1));
  double beta = node.real("beta", 1);
  if (std::optional<Array> addend = node.optionalInput(2); addend && beta != 0)
    y = y + broadcastTo(scaled(*addend, beta), y.shape());
  return astype(y, node.input(0).dtype());
}

constexpr Converter kConverters[] = {
    {"ArgMax", position<argmax>},
    {"ArgMin", position<argmin>},
    {"CumProd", cumulative<cumprod>},
    {"CumSum", cumulative<cumsum>},
    {"Einsum", importEinsum},
    {"Gemm", importGemm},
    {"GlobalAveragePool", globalPool<mean>},
    {"GlobalLpPool", importGlobalLpPool},
    {"GlobalMaxPool", globalPool<max>},
    {"MatMul", [](Node &node) { return matmul(node.input(0), node.input(1)); }},
    {"ReduceL1", reduction<norm<1>>},
    {"ReduceL2", reduction<norm<2>>},
    {"ReduceLogSum", reduction<logSum>},
    {"ReduceLogSumExp", reduction<logSumExp>},
    {"ReduceMax", reduction<max>},
    {"ReduceMean", reduction<mean>},
    {"ReduceMin", reduction<min>},
    {"ReduceProd", reduction<prod>},
    {"ReduceSum", reduction<sum>},
    {"ReduceSumSquare", reduction<sumOfSquares>},
    {"TopK", importTopK},
};

} // namespace

Converters reductionConverters() { return kConverters; }

} // namespace plait::importer
