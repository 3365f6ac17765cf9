// Ops that make arrays or rearrange them.
#include "frontend/array/DataSizes.h"
#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"

#include <algorithm>

namespace plait::importer {
namespace {

Array requiredList(Node &node, std::string_view name, size_t index) {
  std::optional<Array> list = node.list(name, index);
  return list ? *list : node.input(index);
}

Datum importConstant(Node &node) {
  Graph &graph = node.graph;
  if (auto real = node.find<double>("value_float"))
    return scalar(graph, *real, DType::F32);
  if (auto reals = node.find<std::vector<double>>("value_floats"))
    return astype(realVector(graph, *reals), DType::F32);
  if (auto integer = node.find<int64_t>("value_int"))
    return sizeScalar(graph, *integer);
  if (auto integers = node.list("value_ints", 0))
    return *integers;
  if (auto tensor = node.find<Datum>("value"))
    return *tensor;
  throw Error("only dense constants of numbers are supported");
}

Datum importConstantOfShape(Node &node) {
  Datum fill = node.find<Datum>("value").value_or(scalar(node.graph, 0, DType::F32));
  return {broadcastTo(reshape(fill.codes(), {}), sizesFrom(node.input(0))), fill.format};
}

Array importEyeLike(Node &node) {
  Array x = node.input(0);
  return astype(eye(node.graph, x.size(0), x.size(1), node.integer("k", 0)),
                node.find<DType>("dtype").value_or(x.dtype()));
}

Array importRange(Node &node) {
  node.ignore({"stash_type"}); // Halves are always computed in f32.
  return arange(node.scalarInput(0), node.scalarInput(1), node.scalarInput(2));
}

Array importShape(Node &node) {
  Array x = node.datum(0).codes();
  return slice(sizeVector(node.graph, x.shape()),
               {{0, node.integer("start", 0), node.integer("end", x.rank())}});
}

/// The shape of a Reshape that depends on data, where any of `sizes` may turn out to be -1.
Shape resolveInRun(Array x, const Arrays &sizes) {
  Array others = sizeScalar(x.graph(), 1);
  bool mayInfer = true;
  for (Array size : sizes) {
    others = others * where(equal(size, -1), 1, size);
    mayInfer &= knownSize(size) != Expr(-1);
  }
  Shape shape;
  for (Array size : sizes) {
    std::optional<Expr> known = knownSize(size);
    shape.push_back(
        known ? *known
              : sizeFrom(mayInfer ? where(equal(size, -1), x.count() / others, size) : size));
  }
  return shape;
}

// Unless `allowzero` is set, a 0 keeps the input's size.
Array importReshape(Node &node) {
  Array x = node.input(0), given = requiredList(node, "shape", 1);
  bool keepsSizes = !node.flag("allowzero");
  if (std::optional<Shape> shape = knownSizes(given)) {
    for (int64_t axis = 0; keepsSizes && axis < std::ssize(*shape); ++axis)
      if ((*shape)[axis] == 0)
        (*shape)[axis] = x.size(axis);
    return reshape(x, *shape);
  }
  Arrays sizes = scalarsOf(given);
  for (int64_t axis = 0; keepsSizes && axis < std::min(std::ssize(sizes), x.rank()); ++axis)
    if (std::optional<Expr> known = knownSize(sizes[axis]); !known || *known == 0)
      sizes[axis] = where(equal(sizes[axis], 0), x.size(axis), sizes[axis]);
  return reshape(x, resolveInRun(x, sizes));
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
  std::optional<Shape> shape = knownSizes(node.input(1));
  if (!shape) {
    Arrays sizes = scalarsOf(node.input(1));
    for (int64_t back = 1; back <= std::min(std::ssize(sizes), x.rank()); ++back)
      if (Array &size = sizes.end()[-back]; x.size(-back) != 1 && !knownSize(size))
        size = where(equal(size, 1), x.size(-back), size);
    std::ranges::transform(sizes, std::back_inserter(shape.emplace()), sizeFrom);
  }
  return broadcastTo(x, broadcastShapes(node.graph, x.shape(), *shape));
}

/// A slice of which only the run knows the ends or the step.
Array sliceInRun(Array x, int64_t axis, Array start, Array end, Array step) {
  const Expr &size = x.size(axis);
  step = checked(clip(step, -Expr::kLargestSize, Expr::kLargestSize), notEqual(step, 0),
                 "the step of a slice cannot be 0");
  Array back = astype(less(step, 0), DType::I64);
  auto wrapped = [&](Array index) { return where(less(index, 0), index + size, index); };
  return take(
      x, arange(clip(wrapped(start), 0, size - back), clip(wrapped(end), -back, size - back), step),
      axis);
}

Array importSlice(Node &node) {
  Array x = node.input(0);
  Arrays starts = scalarsOf(requiredList(node, "starts", 1));
  Arrays ends = scalarsOf(requiredList(node, "ends", 2));
  std::optional<Array> givenAxes = node.list("axes", 3), givenSteps = node.optionalInput(4);
  Ints axes = givenAxes ? toInts(*givenAxes) : axisRange(0, std::ssize(starts));
  Arrays steps =
      givenSteps ? scalarsOf(*givenSteps) : Arrays(starts.size(), sizeScalar(node.graph, 1));
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size())
    throw Error("starts, ends, axes and steps differ in length");
  axes = normalizeAxes(axes, x.rank());
  std::vector<Slice> slices;
  for (size_t i = 0; i < starts.size(); ++i) {
    std::optional<Expr> start = knownSize(starts[i]), end = knownSize(ends[i]);
    std::optional<Expr> step = knownSize(steps[i]);
    if (!start || !end || !step || !step->constant()) {
      x = sliceInRun(x, axes[i], starts[i], ends[i], steps[i]);
      continue;
    }
    // Unlike Python, ONNX moves a start before the first element up to it when stepping back.
    if (provablyLess(*step, 0) && provablyLess(*start, -1))
      start = max(*start + x.size(axes[i]), 0);
    slices.push_back({axes[i], *start, *end, step->constantTerm()});
  }
  return slice(x, slices);
}

// Without sizes the pieces are equal, but for a shorter last one if `num_outputs` is given.
Arrays importSplit(Node &node) {
  Array x = node.input(0);
  int64_t axis = node.integer("axis", 0), count = node.outputCount;
  if (std::optional<Array> sizes = node.list("split", 1))
    return split(x, sizesFrom(*sizes), axis);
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
  Arrays amounts = scalarsOf(requiredList(node, node.opset < 2 ? "paddings" : "pads", 1));
  std::optional<Array> fill = node.optionalInput(2), givenAxes = node.optionalInput(3);
  Ints axes = givenAxes ? normalizeAxes(toInts(*givenAxes), x.rank()) : axisRange(0, x.rank());
  if (amounts.size() != 2 * axes.size())
    throw Error("{} pads do not suit {} axes", amounts.size(), axes.size());
  if (!fill || fill->count() == 0)
    fill = scalar(node.graph, node.real("value", 0), x.dtype());
  auto mode = node.choice<std::optional<PadMode>>("mode", {{"constant", std::nullopt},
                                                           {"edge", PadMode::Edge},
                                                           {"reflect", PadMode::Reflect},
                                                           {"wrap", PadMode::Wrap}});
  auto apply = [&](const Padding &by) { return mode ? pad(x, by, *mode) : pad(x, by, *fill); };
  const Padding none{Shape(x.rank(), 0), Shape(x.rank(), 0)};
  Padding known = none;
  for (size_t i = 0; i < axes.size(); ++i) {
    Array low = amounts[i], high = amounts[axes.size() + i];
    if (knownSize(low) && knownSize(high)) {
      known.low[axes[i]] = toSize(low);
      known.high[axes[i]] = toSize(high);
      continue;
    }
    // A size that data gives cannot be negative, so removing is a step of its own.
    auto crop = [&] {
      Array end = maximum(minimum(high, 0) + x.size(axes[i]), 0);
      return sliceInRun(x, axes[i], maximum(-low, 0), end, sizeScalar(node.graph, 1));
    };
    x = mode ? crop() : x;
    Padding one = none;
    one.low[axes[i]] = sizeFrom(maximum(low, 0));
    one.high[axes[i]] = sizeFrom(maximum(high, 0));
    x = apply(one);
    x = mode ? x : crop();
  }
  return apply(known);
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

Array importConcat(Node &node) {
  return concatenate(node.inputs(),
                     node.opset < 4 ? node.integer("axis", 1) : node.get<int64_t>("axis"));
}

// Before opset 6, it repeats one axis.
Array importTile(Node &node) {
  Array x = node.input(0);
  if (node.opset >= 6)
    return tile(x, sizesFrom(node.input(1)));
  Shape repeats(x.rank(), 1);
  repeats[normalizeAxis(toInt(node.input(2)), x.rank())] = toSize(node.input(1));
  return tile(x, repeats);
}

constexpr Converter kConverters[] = {
    {"Concat", moving<importConcat>},
    {"Constant", importConstant},
    {"ConstantOfShape", importConstantOfShape},
    {"DepthToSpace", importDepthToSpace},
    {"Expand", moving<importExpand>},
    {"EyeLike", importEyeLike},
    {"Flatten", moving<importFlatten>},
    {"Pad", importPad},
    {"Range", importRange},
    {"Reshape", moving<importReshape>},
    {"Shape", importShape},
    {"Size", [](Node &node) { return sizeScalar(node.graph, node.datum(0).codes().count()); }},
    {"Slice", moving<importSlice>},
    {"SpaceToDepth", importSpaceToDepth},
    {"Split", importSplit},
    {"Squeeze", moving<importSqueeze>},
    {"Tile", moving<importTile>},
    {"Transpose", moving<importTranspose>},
    {"Unsqueeze", moving<importUnsqueeze>},
};

} // namespace

Array moveAxis(Array x, int64_t from, int64_t to) {
  Ints order = axisRange(0, x.rank());
  from = normalizeAxis(from, x.rank());
  std::erase(order, from);
  order.insert(order.begin() + normalizeAxis(to, x.rank()), from);
  return transpose(x, order);
}

Converters shapeConverters() { return kConverters; }

} // namespace plait::importer
