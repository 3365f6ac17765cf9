#include "frontend/array/Ops.h"
#include "frontend/array/Sequential.h"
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
  Expr count = node.opset < 10 ? node.get<int64_t>("k") : sizeFrom(node.scalarInput(1));
  node.ignore({"sorted"});
  Array positions = narrow(argsort(x, axis, node.flag("largest", true)), axis, 0, count);
  return {takeAlongAxis(x, positions, axis), positions};
}

Array importEinsum(Node &node) { return einsum(node.get<std::string>("equation"), node.inputs()); }

Array importGemm(Node &node) {
  node.ignore({"broadcast"});
  return gemm(node, node.input(0), node.input(1), node.optionalInput(2), node.real("beta", 1));
}

Array importGroupedMatMul(Node &node) {
  Array weights = node.input(1), groups = node.input(2);
  Array y =
      groupedMatmul(node.input(0), node.flag("transB") ? swapAxes(weights, 1, 2) : weights, groups);
  std::optional<Array> bias = node.optionalInput(3);
  return bias ? y + take(*bias, groups, 0) : y;
}

constexpr Converter kConverters[] = {
    {"ArgMax", position<argmax>},
    {"ArgMin", position<argmin>},
    {"CumProd", cumulative<cumprod>},
    {"CumSum", cumulative<cumsum>},
    {"Det", [](Node &node) { return determinant(node.input(0)); }},
    {"Einsum", importEinsum},
    {"Gemm", importGemm},
    {"GlobalAveragePool", globalPool<mean>},
    {"GlobalLpPool", importGlobalLpPool},
    {"GlobalMaxPool", globalPool<max>},
    {"GroupedMatMul", importGroupedMatMul},
    {"LogCumSumExp",
     [](Node &node) { return logCumSumExp(node.input(0), node.integer("axis", 0)); }},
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

Array gemm(Node &node, Array a, Array b, std::optional<Array> addend, double beta) {
  auto operand = [&](Array x, std::string_view isTransposed) {
    return node.flag(isTransposed) && x.rank() > 1 ? swapAxes(x, -2, -1) : x;
  };
  auto scaled = [](Array x, double factor) {
    return factor == 1 ? x : (isFloat(x.dtype()) ? x : astype(x, DType::F64)) * factor;
  };
  Array y = scaled(matmul(operand(a, "transA"), operand(b, "transB")), node.real("alpha", 1));
  if (addend && beta != 0)
    y = y + broadcastTo(scaled(*addend, beta), y.shape());
  return astype(y, a.dtype());
}

Converters reductionConverters() { return kConverters; }

} // namespace plait::importer
