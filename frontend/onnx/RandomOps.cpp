#include "frontend/array/DataSizes.h"
#include "frontend/array/Ops.h"
#include "frontend/array/Random.h"
#include "frontend/onnx/Converters.h"

namespace plait::importer {
namespace {

Array keyOf(Node &node) { return node.site.randomKey(node.find<double>("seed")); }

Array drawUniform(Node &node, const Shape &shape, DType dtype) {
  double low = node.real("low", 0);
  return uniform(keyOf(node), shape, dtype) * (node.real("high", 1) - low) + low;
}

Array drawNormal(Node &node, const Shape &shape, DType dtype) {
  return normal(keyOf(node), shape, dtype) * node.real("scale", 1) + node.real("mean", 0);
}

using Draw = Array (*)(Node &, const Shape &, DType);

template <Draw Apply> Array ofShape(Node &node) {
  Ints sizes = node.get<Ints>("shape");
  countElements(sizes);
  return Apply(node, {sizes.begin(), sizes.end()}, node.find<DType>("dtype").value_or(DType::F32));
}

template <Draw Apply> Array likeInput(Node &node) {
  Array like = node.input(0);
  return Apply(node, like.shape(), node.find<DType>("dtype").value_or(like.dtype()));
}

Array drawBernoulli(Node &node, const Shape &shape, DType dtype) {
  Array chance = widen(node.input(0));
  return astype(less(uniform(keyOf(node), shape, chance.dtype()), chance), dtype);
}

// A sample is the number of cumulative weights that a uniform draw passes.
Array importMultinomial(Node &node) {
  Array logits = astype(node.input(0), DType::F64);
  if (logits.rank() != 2)
    throw Error("the input must have rank 2");
  Array bounds = expandDims(cumsum(softmax(logits), 1), {1});
  Shape shape{logits.size(0), node.integer("sample_size", 1), 1};
  Array draws = uniform(keyOf(node), shape, DType::F64) * max(bounds, {2}, true);
  return sum(astype(lessEqual(bounds, draws), node.find<DType>("dtype").value_or(DType::I32)), {2});
}

Arrays importDropout(Node &node) {
  Array x = node.input(0);
  node.ignore({"is_test"});
  Array ratio =
      node.optionalScalar(1).value_or(scalar(node.graph, node.real("ratio", 0.5), DType::F32));
  std::optional<Array> isTraining = node.optionalScalar(2);
  std::optional<int64_t> seed = node.find<int64_t>("seed");
  if (!isTraining || knownSize(*isTraining) == Expr(0))
    return {x, full(node.graph, x.shape(), 1, node.opset < 10 ? x.dtype() : DType::Bool)};
  ratio = where(*isTraining, widen(ratio), 0);
  Array keeps = greaterEqual(uniform(node.site.randomKey(seed), x.shape(), DType::F32), ratio);
  return {astype(x * keeps * reciprocal(1 - ratio), x.dtype()), keeps};
}

constexpr Converter kConverters[] = {
    {"Bernoulli", likeInput<drawBernoulli>},
    {"Dropout", importDropout},
    {"Multinomial", importMultinomial},
    {"RandomNormal", ofShape<drawNormal>},
    {"RandomNormalLike", likeInput<drawNormal>},
    {"RandomUniform", ofShape<drawUniform>},
    {"RandomUniformLike", likeInput<drawUniform>},
};

} // namespace

Converters randomConverters() { return kConverters; }

} // namespace plait::importer
