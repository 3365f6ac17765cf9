// Ops that make arrays or rearrange them.
#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"

#include <algorithm>

namespace plait::importer {
namespace {

Array requiredList(Node &node, std::string_view name, size_t index) {
  std::optional<Array> list = node.list(name, index);
  return list ? *list : node.input(index);
}

Array importConstant(Node &node) {
  Graph &graph = node.graph;
  if (auto real = node.find<double>("value_float"))
    return scalar(graph, *real, DType::F32);
  if (auto reals = node.find<std::vector<double>>("value_floats"))
    return astype(realVector(graph, *reals), DType::F32);
  if (auto integer = node.find<int64_t>("value_int"))
    return sizeScalar(graph, *integer);
  if (auto integers = node.list("value_ints", 0))
    return *integers;
  if (auto tensor = node.find<Tensor>("value"))
    return graph.constant(*tensor);
  throw Error("only dense constants of numbers are supported");
}

Array importConstantOfShape(Node &node) {
  std::optional<Tensor> value = node.find<Tensor>("value");
  Array fill = value ? node.graph.constant(*value) : scalar(node.graph, 0, DType::F32);
  return broadcastTo(reshape(fill, {}), toSizes(node.input(0)));
}

Array importEyeLike(Node &node) {
  Array x = node.input(0);
  return astype(eye(node.graph, x.size(0), x.size(1), node.integer("k", 0)),
                node.find<DType>("dtype").value_or(x.dtype()));
}

Array importRange(Node &node) {
  node.ignore({"stash_type"}); // Halves are always computed in f32.
  auto number = [&](size_t index) { return reshape(node.input(index), {}); };
  return arange(number(0), number(1), number(2));
}

Array importShape(Node &node) {
  Array x = node.input(0);
  return slice(sizeVector(node.graph, x.shape()),
               {{0, node.integer("start", 0), node.integer("end", x.rank())}});
}

// Unless `allowzero` is set, a 0 keeps the input's size.
Array importReshape(Node &node) {
  Array x = node.input(0);
  Shape shape = toSizes(node.input(1));
  if (!node.flag("allowzero"))
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis)
      if (shape[axis] == 0)
        shape[axis] = x.size(axis);
  return reshape(x, shape);
}

Array importFlatten(Node &node) {
  Array x = node.input(0);
  int64_t axis = node.integer("axis", 1);
  if (axis != x.rank())
    axis = normalizeAxis(axis, x.rank());
  return flatten(flatten(x, axis, x.rank()), 0, axis);
}

// Without axes, every axis of size 1 goes. Ranks are static, so a symbolic size must not be 1.
Array importSqueeze(Node &node) {
  Array x = node.input(0);
  if (std::optional<Array> axes = node.list("axes", 1); axes && axes->count() != 0)
    return squeeze(x, toInts(*axes));
  Shape kept = x.shape();
  std::erase(kept, 1);
  for (const Expr &size : kept)
    node.graph.require(max(size - 2, -size),
                       fmt::format("{} must not be 1 unless it is fixed with --dim", size));
  return reshape(x, kept);
}

Array importUnsqueeze(Node &node) {
  return expandDims(node.input(0), toInts(requiredList(node, "axes", 1)));
}

// Without `perm`, the axes are reversed.
Array importTranspose(Node &node) {
  Array x = node.input(0);
  Ints reversed = axisRange(0, x.rank());
  std::ranges::reverse(reversed);
  return transpose(x, node.find<Ints>("perm").value_or(reversed));
}

Array importExpand(Node &node) {
  Array x = node.input(0);
  return broadcastTo(x, broadcastShapes(node.graph, x.shape(), toSizes(node.input(1))));
}

Array importSlice(Node &node) {
  Shape starts = toSizes(requiredList(node, "starts", 1));
  Shape ends = toSizes(requiredList(node, "ends", 2));
  std::optional<Array> givenAxes = node.list("axes", 3), givenSteps = node.optionalInput(4);
  Ints axes = givenAxes ? toInts(*givenAxes) : axisRange(0, std::ssize(starts));
  Ints steps = givenSteps ? toInts(*givenSteps) : Ints(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size())
    throw Error("starts, ends, axes and steps differ in length");
  std::vector<Slice> slices;
  for (size_t i = 0; i < starts.size(); ++i) {
    // Unlike Python, ONNX moves a start before the first element up to it when stepping back.
    Expr start = starts[i];
    if (steps[i] < 0 && provablyLess(start, -1))
      start = max(start + node.input(0).size(axes[i]), 0);
    slices.push_back({axes[i], start, ends[i], steps[i]});
  }
  return slice(node.input(0), slices);
}

// Without sizes the pieces are equal, but for a shorter last one if `num_outputs` is given.
Arrays importSplit(Node &node) {
  Array x = node.input(0);
  int64_t axis = node.integer("axis", 0), count = node.outputCount;
  if (std::optional<Array> sizes = node.list("split", 1))
    return split(x, toSizes(*sizes), axis);
  if (node.integer("num_outputs", count) != count)
    throw Error("num_outputs is not the number of outputs");
  if (node.opset < 18)
    return split(x, Shape(count, floorDiv(x.size(axis), count)), axis);
  Shape sizes(count, ceilDiv(x.size(axis), count));
  sizes.back() = x.size(axis) - sizes.front() * (count - 1);
  return split(x, sizes, axis);
}

Array importPad(Node &node) {
  Array x = node.input(0);
  Shape amounts = toSizes(requiredList(node, "pads", 1));
  std::optional<Array> fill = node.optionalInput(2), givenAxes = node.optionalInput(3);
  Ints axes = givenAxes ? normalizeAxes(toInts(*givenAxes), x.rank()) : axisRange(0, x.rank());
  if (amounts.size() != 2 * axes.size())
    throw Error("{} pads do not suit {} axes", amounts.size(), axes.size());
  Padding padding{Shape(x.rank(), 0), Shape(x.rank(), 0)};
  for (size_t i = 0; i < axes.size(); ++i) {
    padding.low[axes[i]] = amounts[i];
    padding.high[axes[i]] = amounts[axes.size() + i];
  }
  if (!fill || fill->count() == 0)
    fill = scalar(node.graph, node.real("value", 0), x.dtype());
  auto mode = node.choice<std::optional<PadMode>>("mode", {{"constant", std::nullopt},
                                                           {"edge", PadMode::Edge},
                                                           {"reflect", PadMode::Reflect},
                                                           {"wrap", PadMode::Wrap}});
  return mode ? pad(x, padding, *mode) : pad(x, padding, *fill);
}

/// Whether a block's rows and columns lie inside the channels, rather than around them.
bool hasBlocksInside(Node &node) {
  return node.choice<bool>("mode", {{"DCR", false}, {"CRD", true}});
}

Array importDepthToSpace(Node &node) {
  Expr block = node.get<int64_t>("blocksize");
  Array x = hasBlocksInside(node)
                ? transpose(unflatten(node.input(0), 1, {-1, block, block}), {0, 1, 4, 2, 5, 3})
                : transpose(unflatten(node.input(0), 1, {block, block, -1}), {0, 3, 4, 1, 5, 2});
  return flatten(flatten(x, 4, 6), 2, 4);
}

Array importSpaceToDepth(Node &node) {
  Expr block = node.get<int64_t>("blocksize");
  Array x = unflatten(unflatten(node.input(0), 3, {-1, block}), 2, {-1, block});
  Ints order = hasBlocksInside(node) ? Ints{0, 1, 3, 5, 2, 4} : Ints{0, 3, 5, 1, 2, 4};
  return flatten(transpose(x, order), 1, 4);
}

constexpr Converter kConverters[] = {
    {"Concat", [](Node &node) { return concatenate(node.inputs(), node.get<int64_t>("axis")); }},
    {"Constant", importConstant},
    {"ConstantOfShape", importConstantOfShape},
    {"DepthToSpace", importDepthToSpace},
    {"Expand", importExpand},
    {"EyeLike", importEyeLike},
    {"Flatten", importFlatten},
    {"Pad", importPad},
    {"Range", importRange},
    {"Reshape", importReshape},
    {"Shape", importShape},
    {"Size", [](Node &node) { return sizeScalar(node.graph, node.input(0).count()); }},
    {"Slice", importSlice},
    {"SpaceToDepth", importSpaceToDepth},
    {"Split", importSplit},
    {"Squeeze", importSqueeze},
    {"Tile", [](Node &node) { return tile(node.input(0), toSizes(node.input(1))); }},
    {"Transpose", importTranspose},
    {"Unsqueeze", importUnsqueeze},
};

} // namespace

Converters shapeConverters() { return kConverters; }

} // namespace plait::importer
