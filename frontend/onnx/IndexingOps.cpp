#include "frontend/array/Ops.h"
#include "frontend/array/Selection.h"
#include "frontend/onnx/Converters.h"

namespace plait::importer {
namespace {

/// `put` combines updates into data. A mean counts the element that was there.
Array scatterWith(Node &node, const std::function<Array(Array, Array, Reduction)> &put) {
  Array x = node.input(0), updates = node.input(2);
  auto reduction = node.choice<std::optional<Reduction>>("reduction", {{"none", Reduction::Replace},
                                                                       {"add", Reduction::Add},
                                                                       {"mul", Reduction::Mul},
                                                                       {"min", Reduction::Min},
                                                                       {"max", Reduction::Max},
                                                                       {"mean", std::nullopt}});
  if (reduction)
    return put(x, updates, *reduction);
  auto ones = [&](Array like) { return full(node.graph, like.shape(), 1, DType::I64); };
  Array counts = put(ones(x), ones(updates), Reduction::Add);
  DType wide = isFloat(x.dtype()) ? DType::F64 : isSigned(x.dtype()) ? DType::I64 : DType::U64;
  Array sums = put(astype(x, wide), updates, Reduction::Add);
  return astype((isFloat(wide) ? divide : floorDivide)(sums, astype(counts, wide)), x.dtype());
}

/// The last axis of `tuples` lists coordinates. Its first `batchAxes` are those of the data.
Arrays unpackIndices(Array tuples, int64_t batchAxes) {
  int64_t length = fixedSize(tuples.size(-1));
  Shape shape(tuples.shape().begin(), tuples.shape().end() - 1);
  Arrays indices;
  for (int64_t axis = 0; axis < batchAxes; ++axis)
    indices.push_back(coordinates(tuples.graph(), shape, axis));
  for (int64_t i = 0; i < length; ++i)
    indices.push_back(takeOne(tuples, i, -1));
  return indices;
}

Array importGather(Node &node) {
  return take(node.input(0), node.input(1), node.integer("axis", 0));
}

Array importGatherElements(Node &node) {
  return takeAlongAxis(node.input(0), node.input(1), node.integer("axis", 0));
}

Array importGatherND(Node &node) {
  return gather(node.input(0), unpackIndices(node.input(1), node.integer("batch_dims", 0)));
}

Array importScatterElements(Node &node) {
  return scatterWith(node, [&](Array x, Array updates, Reduction reduction) {
    return putAlongAxis(x, node.input(1), updates, node.integer("axis", 0), reduction);
  });
}

Array importScatterND(Node &node) {
  return scatterWith(node, [&](Array x, Array updates, Reduction reduction) {
    return scatter(x, unpackIndices(node.input(1), 0), updates, reduction);
  });
}

/// The first input, which is flattened unless there is an `axis`.
Array alongAxisOrFlat(Node &node) {
  Array x = node.input(0);
  return node.find<int64_t>("axis") ? x : flatten(x, 0, x.rank());
}

Array importCompress(Node &node) {
  return compress(alongAxisOrFlat(node), node.input(1), node.integer("axis", 0));
}

Arrays importUnique(Node &node) {
  auto [values, firsts, inverse, counts] =
      unique(alongAxisOrFlat(node), node.integer("axis", 0), node.flag("sorted", true));
  return {values, firsts, inverse, counts};
}

// Writes each batch entry's update into a cache, from a position of its own.
Array importTensorScatter(Node &node) {
  int64_t axis = node.integer("axis", -2);
  Array cache = swapAxes(node.input(0), 1, axis), update = swapAxes(node.input(1), 1, axis);
  Shape rows{update.size(0), update.size(1)};
  Array positions = coordinates(node.graph, rows, 1);
  if (std::optional<Array> starts = node.optionalInput(2))
    positions = positions + expandDims(*starts, {1});
  if (node.choice<bool>("mode", {{"linear", false}, {"circular", true}}))
    positions = remainder(positions, cache.size(1));
  Arrays indices{coordinates(node.graph, rows, 0), positions};
  return swapAxes(scatter(cache, indices, update, Reduction::Replace), 1, axis);
}

Array importReverseSequence(Node &node) {
  Array x = node.input(0);
  int64_t timeAxis = node.integer("time_axis", 0), batchAxis = node.integer("batch_axis", 1);
  Shape leading{x.size(0), x.size(1)};
  Array times = coordinates(node.graph, leading, timeAxis);
  Array lengths = alongAxis(node.input(1), batchAxis, 2);
  Arrays indices(2, coordinates(node.graph, leading, batchAxis));
  indices[normalizeAxis(timeAxis, 2)] = where(less(times, lengths), lengths - 1 - times, times);
  return gather(x, indices);
}

Array importOneHot(Node &node) {
  Array hot = oneHot(astype(node.input(0), DType::I64),
                     sizeFrom(astype(node.scalarInput(1), DType::I64)), node.integer("axis", -1));
  return where(hot, takeOne(node.input(2), 1, 0), takeOne(node.input(2), 0, 0));
}

Array importTrilu(Node &node) {
  std::optional<Array> given = node.optionalInput(1);
  Operand k = given ? Operand(reshape(*given, {})) : 0;
  return node.flag("upper", true) ? triu(node.input(0), k) : tril(node.input(0), k);
}

constexpr Converter kConverters[] = {
    {"Compress", importCompress},
    {"Gather", moving<importGather>},
    {"GatherElements", importGatherElements},
    {"GatherND", importGatherND},
    {"NonZero", [](Node &node) { return nonzero(node.input(0)); }},
    {"OneHot", importOneHot},
    {"ReverseSequence", importReverseSequence},
    {"Scatter", importScatterElements},
    {"ScatterElements", importScatterElements},
    {"ScatterND", importScatterND},
    {"TensorScatter", importTensorScatter},
    {"Trilu", importTrilu},
    {"Unique", importUnique},
};

} // namespace

Converters indexingConverters() { return kConverters; }

} // namespace plait::importer
