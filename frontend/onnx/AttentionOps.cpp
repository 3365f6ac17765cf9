// Attention is written out in products and a softmax, which a pass recognizes where it can.
#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"

#include <limits>

namespace plait::importer {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

/// [batch, heads, length, features], from that or from [batch, length, heads * features].
Array splitHeads(Node &node, Array x, std::string_view headCount) {
  if (x.rank() == 3)
    return swapAxes(unflatten(x, 2, {node.get<int64_t>(headCount), -1}), 1, 2);
  if (x.rank() != 4)
    throw Error("{} must have rank 3 or 4", x);
  std::optional<int64_t> heads = node.find<int64_t>(headCount);
  return heads.value_or(0) > 0 ? withSize(x, 1, *heads) : x;
}

/// Gives `y` the form that the node's first input has.
Array joinHeads(Node &node, Array y) {
  return node.input(0).rank() == 3 ? flatten(swapAxes(y, 1, 2), 2, 4) : y;
}

/// The keys or values: those of the past, if there are any, and then the new ones.
Array withPast(Node &node, size_t index, size_t pastIndex) {
  Array x = splitHeads(node, node.input(index), "kv_num_heads");
  std::optional<Array> past = node.optionalInput(pastIndex);
  return past ? concatenate({*past, x}, 2) : x;
}

/// What is added to the scores, and which of them count.
struct Mask {
  void restrict(Array allowed) { keep = keep ? *keep & allowed : allowed; }

  Array apply(Array scores) const {
    if (bias)
      scores = scores + *bias;
    return keep ? where(*keep, scores, kMasked) : scores;
  }

  /// Zeroes the rows of queries that may attend to no key.
  Array clearEmptyRows(Array x) const {
    if (!bias && !keep)
      return x;
    Array isAllowed = notEqual(apply(scalar(x.graph(), 0, x.dtype())), kMasked);
    return where(max(isAllowed, {-1}, true), x, 0);
  }

  std::optional<Array> bias, keep;
};

/// A mask may leave out the last keys, which no query then attends to.
Mask readMaskInput(Node &node, const Expr &keys) {
  std::optional<Array> given = node.optionalInput(3);
  if (!given)
    return {};
  bool isBool = given->dtype() == DType::Bool;
  Expr missing = keys - given->size(-1);
  Padding padding{Shape(given->rank(), 0), Shape(given->rank(), 0)};
  requireAtMost(node.graph, 0, missing);
  padding.high.back() = missing;
  Array mask = pad(*given, padding, scalar(node.graph, isBool ? 0 : kMasked, given->dtype()));
  return isBool ? Mask{.keep = mask} : Mask{.bias = astype(mask, node.input(0).dtype())};
}

Mask readMask(Node &node, const Shape &scores) {
  Mask mask = readMaskInput(node, scores[3]);
  Array query = coordinates(node.graph, scores, 2), key = coordinates(node.graph, scores, 3);
  if (std::optional<Array> past = node.optionalInput(4))
    query = query + past->size(2);
  if (std::optional<Array> used = node.optionalInput(6)) {
    Array lengths = alongAxis(*used, 0, 4);
    query = query + (lengths - scores[2]);
    mask.restrict(less(key, lengths));
  }
  if (node.flag("is_causal"))
    mask.restrict(lessEqual(key, query));
  if (int64_t reach = node.integer("left_window_size", -1); reach >= 0)
    mask.restrict(lessEqual(query - key, reach));
  if (int64_t reach = node.integer("right_window_size", -1); reach >= 0)
    mask.restrict(lessEqual(key - query, reach));
  return mask;
}

Arrays importAttention(Node &node) {
  Array query = splitHeads(node, node.input(0), "q_num_heads");
  Array keys = withPast(node, 1, 4), values = withPast(node, 2, 5);
  auto forEachQueryHead = [&](Array x) { return repeat(x, floorDiv(query.size(1), x.size(1)), 1); };
  std::optional<double> scale = node.find<double>("scale");
  Array usualScale = reciprocal(sqrt(astype(sizeScalar(node.graph, query.size(3)), DType::F64)));
  Array scaled = scale ? query * *scale : query * astype(usualScale, query.dtype());

  Array scores = matmul(scaled, swapAxes(forEachQueryHead(keys), 2, 3));
  double cap = node.real("softcap", 0);
  Array capped = cap > 0 ? tanh(scores / cap) * cap : scores;
  Mask mask = readMask(node, scores.shape());
  Array masked = mask.apply(capped);
  DType precision = node.find<DType>("softmax_precision").value_or(masked.dtype());
  Array weights = astype(softmax(astype(masked, precision)), query.dtype());
  Array y = astype(mask.clearEmptyRows(matmul(weights, forEachQueryHead(values))), query.dtype());

  Arrays stages{scores, capped, masked, mask.clearEmptyRows(weights)};
  int64_t stage = node.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage >= std::ssize(stages))
    throw Error("qk_matmul_output_mode {} is not supported", stage);
  return {joinHeads(node, y), keys, values, stages[stage]};
}

Array importRotaryEmbedding(Node &node) {
  Array x = splitHeads(node, node.input(0), "num_heads");
  int64_t turned = node.integer("rotary_embedding_dim", 0);
  auto table = [&](size_t index) {
    Array rows = withSize(node.input(index), -1, floorDiv(turned ? turned : x.size(3), 2));
    std::optional<Array> positions = node.optionalInput(3);
    return expandDims(positions ? take(rows, *positions, 0) : rows, {1});
  };
  return joinHeads(node, rotate(x, table(1), table(2), node.flag("interleaved")));
}

constexpr Converter kConverters[] = {
    {"Attention", importAttention},
    {"RotaryEmbedding", importRotaryEmbedding},
};

} // namespace

Converters attentionConverters() { return kConverters; }

} // namespace plait::importer
