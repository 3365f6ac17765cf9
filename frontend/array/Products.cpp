#include "frontend/array/Ops.h"

#include <algorithm>
#include <map>

namespace plait::array {
namespace {

Shape batchOf(Array x) { return {x.shape().begin(), x.shape().end() - 2}; }

Shape joined(Shape batch, const Shape &sizes) {
  batch.insert(batch.end(), sizes.begin(), sizes.end());
  return batch;
}

/// An array with a label for each axis. The axes of an ellipsis are labeled 1, 2, ... from the
/// right, below every letter.
struct Labeled {
  Array array;
  std::string labels;
};

constexpr std::string_view kEllipsis = "...";

bool has(std::string_view labels, char label) { return labels.find(label) != std::string::npos; }

template <typename Test> std::string filter(std::string labels, Test keep) {
  std::erase_if(labels, std::not_fn(keep));
  return labels;
}

std::string ellipsisLabels(int64_t count) {
  std::string labels;
  for (int64_t label = count; label > 0; --label)
    labels += static_cast<char>(label);
  return labels;
}

std::string expandEllipsis(std::string term, int64_t count) {
  size_t at = term.find(kEllipsis);
  if (at != std::string::npos)
    term.erase(at, kEllipsis.size());
  if (!std::ranges::all_of(term, [](unsigned char c) { return std::isalpha(c); }) || count >= 'A')
    throw Error("'{}' is not a term of an einsum", term);
  return at == std::string::npos ? term : term.insert(at, ellipsisLabels(count));
}

Ints axesOf(const Labeled &x, std::string_view labels) {
  Ints axes;
  for (char label : labels)
    axes.push_back(static_cast<int64_t>(x.labels.find(label)));
  return axes;
}

Shape sizesOf(const Labeled &x, std::string_view labels) {
  Shape sizes;
  for (int64_t axis : axesOf(x, labels))
    sizes.push_back(x.array.size(axis));
  return sizes;
}

/// Takes diagonals until no label repeats.
Labeled mergeRepeats(Labeled x) {
  std::string distinct;
  for (char label : x.labels)
    if (!has(distinct, label))
      distinct += label;
  if (distinct == x.labels)
    return x;
  Array square = withShape(x.array, sizesOf(x, x.labels));
  Arrays indices;
  for (char label : x.labels)
    indices.push_back(coordinates(square.graph(), sizesOf(x, distinct),
                                  static_cast<int64_t>(distinct.find(label))));
  return {gather(square, indices), distinct};
}

Labeled sumAllBut(const Labeled &x, std::string_view needed) {
  auto isNeeded = [&](char label) { return has(needed, label); };
  return {sum(x.array, axesOf(x, filter(x.labels, std::not_fn(isNeeded)))),
          filter(x.labels, isNeeded)};
}

/// [batch.., rows, columns], with the axes labeled `shared` broadcast to `sizes`.
Array toMatrices(const Labeled &x, const std::string &batch, const std::string &rows,
                 const std::string &columns, const std::map<char, Expr> &sizes) {
  Shape shape = x.array.shape();
  for (const auto &[label, size] : sizes)
    shape[x.labels.find(label)] = size;
  Labeled full{broadcastTo(x.array, shape), x.labels};
  return reshape(transpose(full.array, axesOf(x, batch + rows + columns)),
                 joined(sizesOf(full, batch),
                        {product(sizesOf(full, rows)), product(sizesOf(full, columns))}));
}

/// Multiplies two operands, and sums over the labels that are not `needed` afterwards.
Labeled contract(Labeled a, Labeled b, const std::string &needed) {
  a = sumAllBut(a, needed + b.labels);
  b = sumAllBut(b, needed + a.labels);
  std::string shared = filter(a.labels, [&](char label) { return has(b.labels, label); });
  auto isOwn = [&](char label) { return !has(shared, label); };
  auto isNeeded = [&](char label) { return has(needed, label); };
  std::string rows = filter(a.labels, isOwn), columns = filter(b.labels, isOwn);
  std::string batch = filter(shared, isNeeded), depth = filter(shared, std::not_fn(isNeeded));

  Shape common = broadcastShapes(a.array.graph(), sizesOf(a, shared), sizesOf(b, shared));
  std::map<char, Expr> sizes;
  for (size_t i = 0; i < shared.size(); ++i)
    sizes[shared[i]] = common[i];
  Array left = toMatrices(a, batch, rows, depth, sizes);
  Array right = toMatrices(b, batch, depth, columns, sizes);
  Array result = depth.empty() ? left * right : matmul(left, right);
  return {reshape(result, joined(joined(batchOf(result), sizesOf(a, rows)), sizesOf(b, columns))),
          batch + rows + columns};
}

std::vector<Labeled> labelOperands(const std::string &terms, const Arrays &operands) {
  if (std::ranges::count(terms, ',') + 1 != std::ssize(operands))
    throw Error("'{}' does not have {} terms", terms, operands.size());
  std::vector<Labeled> labeled;
  size_t start = 0;
  for (Array x : operands) {
    std::string term = terms.substr(start, terms.find(',', start) - start);
    start += term.size() + 1;
    std::string labels = expandEllipsis(term, x.rank() - std::ssize(expandEllipsis(term, 0)));
    if (std::ssize(labels) != x.rank())
      throw Error("'{}' does not label the axes of {}", term, x);
    labeled.push_back({x, labels});
  }
  return labeled;
}

/// Without a `term`, the result has the ellipsis and then the letters that appear once, sorted.
std::string labelResult(const std::optional<std::string> &term, std::string all) {
  std::ranges::sort(all);
  std::string unnamed = filter(all, [](char label) { return label < 'A'; });
  int64_t count = unnamed.empty() ? 0 : unnamed.back();
  auto appearsOnce = [&](char c) { return c >= 'A' && std::ranges::count(all, c) == 1; };
  std::string labels = expandEllipsis(term.value_or("..." + filter(all, appearsOnce)), count);
  for (char label : labels)
    if (!has(all, label) || std::ranges::count(labels, label) > 1)
      throw Error("the result of an einsum repeats '{}', or no operand has it", label);
  return labels;
}

} // namespace

Array matmul(Array a, Array b) {
  if (a.rank() == 0 || b.rank() == 0)
    throw Error("cannot multiply the matrices {} and {}", a, b);
  if (b.rank() == 1)
    return squeeze(matmul(a, expandDims(b, {1})), {-1});
  if (a.rank() == 1)
    return squeeze(matmul(expandDims(a, {0}), b), {-2});
  if (provablyUnequal(a.size(-1), b.size(-2)))
    throw Error("cannot multiply the matrices {} and {}", a, b);

  Graph &graph = a.graph();
  DType dtype = promoteTypes(a.dtype(), b.dtype());
  Expr rows = a.size(-2), depth = unify(graph, a.size(-1), b.size(-2)), columns = b.size(-1);
  Shape batch = broadcastShapes(graph, batchOf(a), batchOf(b));
  a = broadcastTo(withSize(astype(a, dtype), -1, depth), joined(batch, {rows, depth}));
  b = withSize(astype(b, dtype), -2, depth);
  if (product(batchOf(b)) == 1 && (b.rank() == 2 || product(batch) != 1)) {
    // One matrix on the right: the whole batch is rows of a single product.
    a = flatten(a, 0, a.rank() - 1);
    b = reshape(b, {depth, columns});
  } else {
    b = broadcastTo(b, joined(batch, {depth, columns}));
  }
  return reshape(graph.emit("matmul", {a, b}, {{"dtype", dtype}}), joined(batch, {rows, columns}));
}

Array einsum(std::string_view equation, const Arrays &operands) {
  std::string text = filter(std::string(equation), [](char c) { return c != ' '; });
  size_t arrow = text.find("->");
  std::vector<Labeled> terms = labelOperands(text.substr(0, arrow), operands);
  auto labelsFrom = [&](size_t first) {
    std::string labels;
    for (const Labeled &term : std::span(terms).subspan(first))
      labels += term.labels;
    return labels;
  };
  std::string output =
      labelResult(arrow == std::string::npos ? std::nullopt : std::optional(text.substr(arrow + 2)),
                  labelsFrom(0));

  Labeled result = mergeRepeats(terms[0]);
  for (size_t i = 1; i < terms.size(); ++i)
    result = contract(result, mergeRepeats(terms[i]), output + labelsFrom(i + 1));
  result = sumAllBut(result, output);
  return transpose(result.array, axesOf(result, output));
}

} // namespace plait::array
