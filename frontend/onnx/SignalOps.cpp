// Fourier transforms and windows. A last axis has each real part, and maybe the imaginary one.
#include "frontend/array/Fourier.h"
#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"

namespace plait::importer {
namespace {

/// The parts, with `axis` swapped to the end.
Complex toComplex(Array x, int64_t axis) {
  int64_t parts = fixedSize(x.size(-1));
  if (parts != 1 && parts != 2)
    throw Error("the last axis must have size 1 or 2");
  auto part = [&](int64_t i) { return swapAxes(takeOne(x, i, -1), axis, -1); };
  return {part(0), parts == 2 ? std::optional(part(1)) : std::nullopt};
}

Array fromComplex(const Complex &x, int64_t axis) {
  return swapAxes(x.imaginary ? stack({x.real, *x.imaginary}, -1) : expandDims(x.real, {-1}), axis,
                  -2);
}

Complex forward(const Complex &x, const Expr &length, bool isOneSided) {
  return dft(x, length, isOneSided ? floorDiv(length, 2) + 1 : length);
}

Array importDft(Node &node) {
  Array x = node.input(0);
  std::optional<Array> givenLength = node.optionalScalar(1), givenAxis = node.optionalScalar(2);
  int64_t axis = normalizeAxis(
      givenAxis ? toInt(*givenAxis) : node.integer("axis", node.opset < 20 ? 1 : -2), x.rank());
  bool isInverse = node.flag("inverse"), isOneSided = node.flag("onesided");
  Expr length = givenLength               ? sizeFrom(*givenLength)
                : isInverse && isOneSided ? 2 * x.size(axis) - 2
                                          : x.size(axis);
  Complex signal = toComplex(x, axis);
  return fromComplex(!isInverse   ? forward(signal, length, isOneSided)
                     : isOneSided ? Complex{inverseRealDft(signal, length)}
                                  : inverseDft(signal, length),
                     axis);
}

// Exporters leave out the last axis of a real signal.
Array importStft(Node &node) {
  Array x = node.input(0);
  Complex signal = x.rank() == 2 ? Complex{x} : toComplex(x, 1);
  std::optional<Array> window = node.optionalInput(2), givenLength = node.optionalScalar(3);
  Expr length = window ? window->size(0) : givenLength ? toSize(*givenLength) : x.size(1);
  if (window && givenLength)
    window = checked(*window, equal(*givenLength, length), "the window must be as long as a frame");
  Expr step = sizeFrom(node.scalarInput(1));
  auto framed = [&](Array part) {
    return window ? frames(part, length, step) * *window : frames(part, length, step);
  };
  signal = {framed(signal.real),
            signal.imaginary ? std::optional(framed(*signal.imaginary)) : std::nullopt};
  return fromComplex(forward(signal, length, node.flag("onesided", true)), 2);
}

Array withOutputType(Node &node, Array x) {
  return astype(x, node.find<DType>("output_datatype").value_or(DType::F32));
}

Array window(Node &node, const std::vector<double> &terms) {
  Expr size = sizeFrom(node.scalarInput(0));
  return withOutputType(node, cosineWindow(node.graph, size, node.flag("periodic", true), terms));
}

Array importHammingWindow(Node &node) {
  double usual = node.opset < 29 ? 25.0 / 46 : 0.54;
  return window(node, {node.real("alpha", usual), -node.real("beta", 1 - usual)});
}

Array importMelWeightMatrix(Node &node) {
  Expr bands = sizeFrom(node.scalarInput(0)), length = sizeFrom(node.scalarInput(1));
  return withOutputType(node, melFilters(bands, length, node.scalarInput(2), node.scalarInput(3),
                                         node.scalarInput(4)));
}

constexpr Converter kConverters[] = {
    {"BlackmanWindow", [](Node &node) { return window(node, {0.42, -0.5, 0.08}); }},
    {"DFT", importDft},
    {"HammingWindow", importHammingWindow},
    {"HannWindow", [](Node &node) { return window(node, {0.5, -0.5}); }},
    {"MelWeightMatrix", importMelWeightMatrix},
    {"STFT", importStft},
};

} // namespace

Converters signalConverters() { return kConverters; }

} // namespace plait::importer
