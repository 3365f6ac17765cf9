// What plait.nn is written in.
#include "frontend/array/Ops.h"
#include "frontend/array/Random.h"
#include "python/bindings/Casters.h"
#include "python/bindings/Ops.h"

namespace plait::python {
namespace {

using namespace array;
using namespace nb::literals;

void makeWindow(Window *self, const Ints &sizes, const Ints &strides, const Ints &dilations,
                const Shape &low, const Shape &high, bool ceilMode) {
  new (self) Window(sizes);
  self->strides = strides;
  self->dilations = dilations;
  self->padding = {low, high};
  self->ceilMode = ceilMode;
}

void bindWindows(nb::module_ &ops) {
  nb::class_<Window>(ops, "Window").def("__init__", makeWindow);
  ops.def("conv", conv);
  ops.def("conv_transpose", convTranspose);
  ops.def("max_pool", maxPool);
  ops.def("average_pool", averagePool);
  ops.def("max_pool_indices", maxPoolIndices);
  ops.def("sliding_windows", slidingWindows);
  ops.def("sum_pool", sumPool);
}

/// As Pillow does it. `scale` is the new size over the old, or near that.
Array resizeSmoothly(Array x, int64_t axis, const Expr &size, double scale, bool isCubic) {
  return resize(x, {{axis, size, scale}},
                {.interpolation = isCubic ? Interpolation::Cubic : Interpolation::Linear,
                 .cubicSlope = -0.5,
                 .antialias = true,
                 .excludeOutside = true});
}

void bindRandom(nb::module_ &ops) {
  ops.def("fold_key", foldKey);
  ops.def("random_bits", randomBits);
  ops.def("uniform", uniform);
  ops.def("normal", normal);
}

void bindActivations(nb::module_ &ops) {
  ops.def("relu", relu);
  ops.def("leaky_relu", [](Array x, Array slope) { return leakyRelu(x, slope); });
  ops.def("elu", elu);
  ops.def("celu", celu);
  ops.def("gelu", gelu);
  ops.def("sigmoid", sigmoid);
  ops.def("silu", silu);
  ops.def("mish", mish);
  ops.def("softplus", softplus);
  ops.def("softsign", softsign);
  ops.def("hard_sigmoid", [](Array x) { return hardSigmoid(x); });
  ops.def("hard_swish", hardSwish);
  ops.def("softmax", softmax);
  ops.def("log_softmax", logSoftmax);
  ops.def("logsumexp", logSumExp);
}

} // namespace

void bindLayers(nb::module_ &ops) {
  bindWindows(ops);
  bindActivations(ops);
  bindRandom(ops);
  ops.def("resize_smoothly", resizeSmoothly);
  ops.def("batch_norm", batchNorm);
  ops.def("layer_norm", layerNorm);
  ops.def("rms_norm", rmsNorm);
  ops.def("group_norm", groupNorm);
  ops.def("one_hot", oneHot);
  ops.def(
      "attention",
      [](Array query, Array key, Array value, std::optional<Array> mask, bool causal,
         std::optional<double> scale) {
        return attention(query, key, value, {mask, causal, scale});
      },
      "query"_a, "key"_a, "value"_a, "mask"_a.none(), "causal"_a, "scale"_a.none());
}

} // namespace plait::python
