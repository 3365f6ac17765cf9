// Convolution and pooling.
#include "frontend/array/DataSizes.h"
#include "frontend/array/Detection.h"
#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"

#include <algorithm>
#include <fmt/ranges.h>

namespace plait::importer {
namespace {

/// With `SameUpper`, an odd element of padding goes at the end.
enum class AutoPad : uint8_t { None, SameUpper, SameLower };

AutoPad autoPadOf(Node &node) {
  return node.choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::None},
                                           {"", AutoPad::None},
                                           {"VALID", AutoPad::None},
                                           {"SAME_UPPER", AutoPad::SameUpper},
                                           {"SAME_LOWER", AutoPad::SameLower}});
}

void sharePadding(Window &window, int64_t axis, const Expr &total, AutoPad mode) {
  window.padding.low[axis] = mode == AutoPad::SameUpper ? floorDiv(total, 2) : ceilDiv(total, 2);
  window.padding.high[axis] = total - window.padding.low[axis];
}

/// Fills in the strides, dilations and explicit padding.
Window readWindow(Node &node, Window window, Array x) {
  if (Ints given = node.find<Ints>("kernel_shape").value_or(window.sizes); given != window.sizes)
    throw Error("kernel_shape is {}, but the weights' window is {}", given, window.sizes);
  window.strides = node.find<Ints>("strides").value_or(window.strides);
  window.dilations = node.find<Ints>("dilations").value_or(window.dilations);
  if (std::optional<Ints> pads = node.find<Ints>("pads")) {
    auto middle = pads->begin() + std::ssize(*pads) / 2;
    window.padding = {{pads->begin(), middle}, {middle, pads->end()}};
  }
  window.check(x);
  return window;
}

Window readPaddedWindow(Node &node, const Window &plain, Array x) {
  Window window = readWindow(node, plain, x);
  if (AutoPad mode = autoPadOf(node); mode != AutoPad::None)
    for (int64_t axis = 0; axis < window.rank(); ++axis) {
      const Expr &size = x.size(axis + 2);
      Expr stride = window.strides[axis];
      Expr covered = roundUp(size, stride) - stride + window.span(axis);
      sharePadding(window, axis, max(covered - size, 0), mode);
    }
  return window;
}

Window readPoolWindow(Node &node, Array x) {
  Window window = readPaddedWindow(node, Window(node.get<Ints>("kernel_shape")), x);
  // Any automatic padding, none included, fixes the number of windows.
  window.ceilMode =
      node.flag("ceil_mode") && node.find<std::string>("auto_pad").value_or("NOTSET") == "NOTSET";
  return window;
}

Array addBias(Array y, std::optional<Array> bias) {
  return bias ? y + alongAxis(*bias, 1, y.rank()) : y;
}

Array importConv(Node &node) {
  return convolve(node, node.input(0), node.input(1), node.optionalInput(2));
}

Array importConvTranspose(Node &node) {
  Array x = node.input(0), weights = node.input(1);
  Window window = readWindow(node, windowOf(weights), x);
  AutoPad mode = autoPadOf(node);
  Ints extra = node.find<Ints>("output_padding").value_or(Ints(window.rank(), 0));
  std::optional<Ints> sizes = node.find<Ints>("output_shape");
  if (std::ssize(extra) != window.rank() || (sizes && std::ssize(*sizes) < window.rank()))
    throw Error("output_padding or output_shape does not suit {} axes", window.rank());
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    if (sizes || mode != AutoPad::None) {
      Expr strided = x.size(axis + 2) * window.strides[axis];
      Expr wanted = sizes ? sizes->end()[axis - window.rank()] : strided;
      Expr surplus = strided - window.strides[axis] + window.span(axis) + extra[axis] - wanted;
      sharePadding(window, axis, max(surplus, 0), mode);
      window.padding.high[axis] = window.padding.high[axis] + min(surplus, 0);
    }
    window.padding.high[axis] = window.padding.high[axis] - extra[axis];
  }
  return addBias(convTranspose(x, weights, window, node.integer("group", 1)),
                 node.optionalInput(2));
}

/// For each row-major position in `x`, the position if the spatial axes were column-major.
Array columnMajorPositions(Array x) {
  Ints order = axisRange(0, x.rank());
  std::reverse(order.begin() + 2, order.end());
  Array positions = positionsIn(x.graph(), transpose(x, order).shape());
  return flatten(transpose(positions, order), 0, x.rank());
}

Arrays importMaxPool(Node &node) {
  Array x = node.input(0);
  Window window = readPoolWindow(node, x);
  bool isColumnMajor = node.flag("storage_order");
  if (node.outputCount == 1)
    return {maxPool(x, window)};
  Array indices = maxPoolIndices(x, window);
  return {maxPool(x, window), isColumnMajor ? take(columnMajorPositions(x), indices, 0) : indices};
}

Array importLpPool(Node &node) {
  Array x = node.input(0);
  return normPool(x, readPoolWindow(node, x),
                  node.opset < 2 ? node.real("p", 2) : static_cast<double>(node.integer("p", 2)));
}

Array importMaxUnpool(Node &node) {
  Array x = node.input(0);
  Window window = readWindow(node, Window(node.get<Ints>("kernel_shape")), x);
  Shape shape = x.shape();
  for (int64_t axis = 0; axis < window.rank(); ++axis)
    shape[axis + 2] = (x.size(axis + 2) - 1) * window.strides[axis] + window.span(axis) -
                      window.padding.low[axis] - window.padding.high[axis];
  if (std::optional<Array> given = node.optionalInput(2))
    shape = sizesFrom(*given);
  Array zeros = full(node.graph, {product(shape)}, 0, x.dtype());
  return reshape(scatter(zeros, {node.input(1)}, x, Reduction::Replace), shape);
}

Array importDeformConv(Node &node) {
  Array x = node.input(0), weights = node.input(1);
  return addBias(deformConv(x, weights, node.input(2), node.optionalInput(4),
                            readWindow(node, windowOf(weights), x), node.integer("group", 1),
                            node.integer("offset_group", 1)),
                 node.optionalInput(3));
}

// The input is [N, C * window, positions].
Array importCol2Im(Node &node) {
  Ints block = toInts(node.input(2));
  Array windows = unflatten(node.input(0), 1, {-1, countElements(block)});
  Shape shape = sizesFrom(node.input(1));
  shape.insert(shape.begin(), {windows.size(0), windows.size(1)});
  Array image = full(node.graph, shape, 0, windows.dtype());
  return sumWindows(swapAxes(windows, 2, 3), shape, readWindow(node, Window(block), image));
}

constexpr Converter kConverters[] = {
    {"AveragePool", [](Node &node) { return averagePool(node, node.input(0)); }},
    {"Col2Im", importCol2Im},
    {"Conv", importConv},
    {"ConvTranspose", importConvTranspose},
    {"DeformConv", importDeformConv},
    {"LpPool", importLpPool},
    {"MaxPool", importMaxPool},
    {"MaxUnpool", importMaxUnpool},
};

} // namespace

Array convolve(Node &node, Array x, Array weights, std::optional<Array> bias) {
  Window window = readPaddedWindow(node, windowOf(weights), x);
  return addBias(conv(x, weights, window, node.integer("group", 1)), bias);
}

Array averagePool(Node &node, Array x) {
  return averagePool(x, readPoolWindow(node, x), node.flag("count_include_pad"));
}

Converters windowConverters() { return kConverters; }

} // namespace plait::importer
