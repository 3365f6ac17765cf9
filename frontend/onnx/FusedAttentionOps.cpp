// ONNX Runtime's attention ops. Heads are [batch, heads, length, features].
#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"

#include <cmath>
#include <limits>

namespace plait::importer {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

Array toHeads(Array x, const Expr &heads) {
  if (x.rank() != 3)
    throw Error("{} must have rank 3", x);
  return swapAxes(unflatten(x, 2, {heads, -1}), 1, 2);
}

Array fromHeads(Array y) { return flatten(swapAxes(y, 1, 2), 2, 4); }

Shape scoresOf(Array query, Array keys) {
  return {query.size(0), query.size(1), query.size(2), keys.size(2)};
}

double scaleOf(Node &node, Array query) {
  double scale = node.real("scale", 0);
  return scale != 0 ? scale : 1 / std::sqrt(fixedSize(query.size(3)));
}

/// One mask out of what is added to the scores and which of them count.
std::optional<Array> merged(std::optional<Array> bias, std::optional<Array> keep) {
  return bias && keep ? where(*keep, *bias, kMasked) : bias ? bias : keep;
}

/// Which keys are not padding: as flags, or as ends that starts may follow.
Array readPadding(Array mask, const Shape &scores) {
  if (mask.rank() == 2 || mask.rank() == 3)
    return greater(expandDims(mask, mask.rank() == 2 ? Ints{1, 2} : Ints{1}), 0);
  Array key = coordinates(mask.graph(), scores, 3);
  if (mask.rank() != 1)
    throw Error("a mask of rank {} is not supported", mask.rank());
  if (mask.size(0) != 2 * scores[0])
    return less(key, alongAxis(withSize(mask, 0, scores[0]), 0, 4));
  Arrays bounds = split(alongAxis(mask, 0, 4), Shape(2, scores[0]), 0);
  return less(key, bounds[0]) & greaterEqual(key, bounds[1]);
}

/// What Attention and MultiHeadAttention share. The first query comes after `earlier` keys.
Array attendWithPadding(Node &node, Array query, Array keys, Array values, const Expr &earlier,
                        std::optional<Array> padding, std::optional<Array> bias) {
  Shape scores = scoresOf(query, keys);
  Array filter = scalar(node.graph, node.real("mask_filter_value", -10000), query.dtype());
  if (padding) {
    Array penalty = where(readPadding(*padding, scores), 0, filter);
    bias = bias ? *bias + penalty : penalty;
  }
  std::optional<Array> keep;
  if (node.flag("unidirectional") && scores[2] != 1) {
    keys = withSize(keys, 2, earlier + scores[2]); // Or the mask's alignment is not specified.
    scores = scoresOf(query, keys);
    keep =
        lessEqual(coordinates(node.graph, scores, 3), coordinates(node.graph, scores, 2) + earlier);
  }
  return fromHeads(
      attention(query, keys, values, {.mask = merged(bias, keep), .scale = scaleOf(node, query)}));
}

Arrays importAttention(Node &node) {
  return fusedAttention(node, node.plusInput(matmul(node.input(0), node.input(1)), 2),
                        node.optionalInput(3), node.optionalInput(4), node.optionalInput(5));
}

/// The query, key and value, of which several may be packed on a fourth axis.
Arrays readHeads(Node &node) {
  auto count = node.get<int64_t>("num_heads");
  std::optional<Array> bias = node.optionalInput(3);
  Arrays heads;
  Expr offset = 0;
  auto add = [&](Array x) {
    heads.push_back(toHeads(bias ? x + narrow(*bias, 0, offset, x.size(-1)) : x, count));
    offset = offset + x.size(-1);
  };
  while (heads.size() < 3) {
    Array x = node.input(heads.size());
    if (x.rank() == 5)
      for (int64_t i = 0, parts = 3 - std::ssize(heads); i < parts; ++i)
        add(flatten(takeOne(withSize(x, 3, parts), i, 3), 2, 4));
    else if (x.rank() == 4 && !heads.empty())
      heads.push_back(x); // The cache of a cross-attention, which has its bias already.
    else
      add(x);
  }
  return heads;
}

Arrays importMultiHeadAttention(Node &node) {
  Arrays heads = readHeads(node);
  std::optional<Array> pastKeys = node.optionalInput(6);
  Array keys = pastKeys ? concatenate({*pastKeys, heads[1]}, 2) : heads[1];
  Array values = pastKeys ? concatenate({node.input(7), heads[2]}, 2) : heads[2];
  Array y = attendWithPadding(node, heads[0], keys, values, pastKeys ? pastKeys->size(2) : 0,
                              node.optionalInput(4), node.optionalInput(5));
  return {y, keys, values};
}

/// Turns heads by the rows of the tables of cosines and sines at `positions`, which is [batch,
/// length].
Array rotateAt(Array x, Array positions, Array cosines, Array sines, bool interleaved) {
  auto rows = [&](Array table) { return expandDims(take(table, positions, 0), {1}); };
  return rotate(x, rows(cosines), rows(sines), interleaved);
}

/// A single position is that of the first token.
Array readPositions(Array given, const Expr &length) {
  return given.count() == 1 ? reshape(given, {1, 1}) + arange(given.graph(), length) : given;
}

Array importRotaryEmbedding(Node &node) {
  if (node.flag("is_packed_batching") || node.real("scale", 1) != 1)
    throw Error("packed batches and scales are not supported");
  Array x = node.input(0);
  int64_t turned = node.integer("rotary_embedding_dim", 0), count = node.integer("num_heads", 0);
  Expr angles = turned > 0 ? turned / 2 : node.input(2).size(-1);
  Array heads =
      x.rank() == 4 ? x : toHeads(x, count > 0 ? count : floorDiv(x.size(-1), 2 * angles));
  Array y = rotateAt(heads, readPositions(node.input(1), heads.size(2)),
                     withSize(node.input(2), 1, angles), withSize(node.input(3), 1, angles),
                     node.flag("interleaved"));
  return x.rank() == 4 ? y : fromHeads(y);
}

class GroupQueryAttention {
public:
  explicit GroupQueryAttention(Node &node)
      : node(node), heads(readGroupedHeads(node)), length(heads[0].size(2)), ends(readEnds()),
        positions(firstPositions() + arange(node.graph, length)) {}

  Arrays run() {
    for (std::string_view name : {"k_quant_type", "v_quant_type"})
      node.choice<bool>(name, {{"NONE", false}});
    if (node.flag("sliding_window_cache") || node.flag("qk_output"))
      throw Error("sliding_window_cache and qk_output are not supported");
    Array query = prepare(heads[0], 14, "q_norm_epsilon");
    Array keys = cached(prepare(heads[1], 15, "k_norm_epsilon"), 3), values = cached(heads[2], 4);
    return {fromHeads(attend(query, keys, values)), keys, values};
  }

private:
  static Arrays readGroupedHeads(Node &node) {
    Expr queries = node.get<int64_t>("num_heads"), groups = node.get<int64_t>("kv_num_heads");
    if (!provablyLess(0, groups) || mod(queries, groups) != 0)
      throw Error("num_heads must be a multiple of kv_num_heads");
    if (!node.datum(1))
      return split(toHeads(node.input(0), queries + 2 * groups), {queries, groups, groups}, 1);
    return {toHeads(node.input(0), queries), toHeads(node.input(1), groups),
            toHeads(node.input(2), groups)};
  }

  Array readEnds() const {
    Array last = astype(reshape(node.input(5), {heads[0].size(0), 1}), DType::I64);
    return checked(last, greaterEqual(last, 0), "seqlens_k must not be negative") + 1;
  }

  /// A first prompt starts at 0, however much of it is padding.
  Array firstPositions() const {
    std::optional<Array> used = node.optionalInput(16);
    return maximum(used ? ends - expandDims(*used, {1}) : ends - length, 0);
  }

  Array prepare(Array x, size_t normInput, std::string_view epsilonName) const {
    double epsilon = node.real(epsilonName, node.real("qk_norm_epsilon", 1e-6F));
    if (std::optional<Array> weights = node.optionalInput(normInput))
      x = rmsNorm(x, {-1}, epsilon) * *weights;
    for (size_t table : {7, 8}) // Exporters leave them in place without `do_rotary`.
      node.datum(table);
    std::optional<Array> given = node.optionalInput(9);
    bool interleaved = node.flag("rotary_interleaved");
    if (!node.flag("do_rotary"))
      return x;
    return rotateAt(x, given ? readPositions(*given, length) : positions, node.input(7),
                    node.input(8), interleaved);
  }

  /// Each batch entry's new rows go after its own earlier ones, in a cache that grows if it must.
  /// A cache that is kept as state can only grow, by the same rows for all entries.
  Array cached(Array x, size_t pastInput) const {
    Array total = node.scalarInput(6),
          past = node.optionalInput(pastInput).value_or(narrow(x, 2, 0, 0));
    Expr earlier = past.size(2);
    if (earlier == 0 || !node.options.states.empty())
      return concatenate({past, checked(x, equal(takeOne(positions, 0, 1), earlier),
                                        "seqlens_k must count the whole cache and the new tokens")},
                         2);
    // Past an entry's end a buffer may hold anything, and a weight of zero does not cancel a NaN.
    Array row = alongAxis(arange(node.graph, earlier), 2, 4);
    past = where(less(row, expandDims(ends, {1, 3})), past, 0);
    Padding padding{Shape(4, 0), Shape(4, 0)};
    padding.high[2] = max(sizeFrom(total) - earlier, 0);
    Shape rows{x.size(0), x.size(1), length};
    return scatter(pad(past, padding, scalar(node.graph, 0, x.dtype())),
                   {coordinates(node.graph, rows, 0), coordinates(node.graph, rows, 1),
                    expandDims(positions, {1})},
                   x, Reduction::Replace);
  }

  Array visibleKeys(const Shape &scores) const {
    Array key = coordinates(node.graph, scores, 3), at = expandDims(positions, {1, 3});
    Array keep = less(key, expandDims(ends, {1, 3}));
    if (node.flag("causal", true))
      keep = keep & lessEqual(key, at);
    int64_t window = node.integer("local_window_size", -1);
    return window > 0 ? keep & greater(key, at - window) : keep;
  }

  Array attend(Array query, Array keys, Array values) const {
    Array keep = visibleKeys(scoresOf(query, keys));
    std::optional<Array> bias = node.optionalInput(10), sink = node.optionalInput(11);
    if (bias)
      bias = pad(*bias, {Shape(4, 0), {0, 0, 0, keys.size(2) - bias->size(3)}},
                 scalar(node.graph, 0, bias->dtype()));
    double scale = scaleOf(node, query), cap = node.real("softcap", 0);
    if (node.integer("smooth_softmax", 0) == 1 && !sink)
      sink = scalar(node.graph, 0, query.dtype());
    if (cap <= 0 && !sink)
      return attention(query, keys, values, {.mask = merged(bias, keep), .scale = scale});

    auto perQuery = [&](Array x) { return repeat(x, floorDiv(query.size(1), x.size(1)), 1); };
    Array scores = widen(matmul(query, swapAxes(perQuery(keys), 2, 3))) * scale;
    scores = cap > 0 ? tanh(scores / cap) * cap : scores;
    scores = where(keep, bias ? scores + *bias : scores, kMasked);
    Array y = matmul(astype(softmax(scores), query.dtype()), perQuery(values));
    if (!sink)
      return y;
    // A sink is one more score, which takes its share of the weights and has no value.
    Array share = sigmoid(logSumExp(scores, {3}, true) - alongAxis(*sink, 1, 4));
    return astype(y * share, query.dtype());
  }

  Node &node;
  Arrays heads;
  Expr length;
  Array ends;      ///< [batch, 1]: how many keys each entry has, with the new ones.
  Array positions; ///< [batch, length]: where the new tokens lie among them.
};

constexpr Converter kConverters[] = {
    {"com.microsoft.Attention", importAttention},
    {"com.microsoft.GroupQueryAttention",
     [](Node &node) { return GroupQueryAttention(node).run(); }},
    {"com.microsoft.MultiHeadAttention", importMultiHeadAttention},
    {"com.microsoft.RotaryEmbedding", importRotaryEmbedding},
};

} // namespace

// The cache has the keys and the values on its first axis.
Arrays fusedAttention(Node &node, Array projected, std::optional<Array> mask,
                      std::optional<Array> past, std::optional<Array> bias) {
  if (node.flag("do_rotary") || node.flag("past_present_share_buffer"))
    throw Error("do_rotary and past_present_share_buffer are not supported");
  Shape widths(3, floorDiv(projected.size(-1), 3));
  if (Ints given = node.find<Ints>("qkv_hidden_sizes").value_or(Ints{}); given.size() == 3)
    widths.assign(given.begin(), given.end());
  Arrays heads = split(projected, widths, -1);
  for (Array &x : heads)
    x = toHeads(x, node.get<int64_t>("num_heads"));
  if (!past && node.outputCount < 2)
    return {attendWithPadding(node, heads[0], heads[1], heads[2], 0, mask, bias)};
  Array present = stack({heads[1], heads[2]}, 0);
  present = past ? concatenate({*past, present}, 3) : present;
  return {attendWithPadding(node, heads[0], takeOne(present, 0, 0), takeOne(present, 1, 0),
                            past ? past->size(3) : 0, mask, bias),
          present};
}

Converters fusedAttentionConverters() { return kConverters; }

} // namespace plait::importer
