// Boxes, regions and deformed windows.
#include "frontend/array/Detection.h"
#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"

namespace plait::importer {
namespace {

Array importNonMaxSuppression(Node &node) {
  Array boxes = node.input(0), zero = sizeScalar(node.graph, 0);
  if (node.flag("center_point_box")) {
    Arrays halves = split(boxes, {2, 2}, -1);
    boxes = concatenate({halves[0] - halves[1] / 2, halves[0] + halves[1] / 2}, -1);
  }
  return nonMaxSuppression(boxes, node.input(1),
                           {.mostPerClass = node.optionalScalar(2).value_or(zero),
                            .overlap = node.optionalScalar(3).value_or(zero),
                            .score = node.optionalScalar(4)});
}

Array importRoiAlign(Node &node) {
  bool isCentered =
      node.choice<bool>("coordinate_transformation_mode",
                        {{"half_pixel", node.opset >= 16}, {"output_half_pixel", false}});
  Array corners = widen(node.input(1)) * node.real("spatial_scale", 1) - (isCentered ? 0.5 : 0.0);
  return roiAlign(
      node.input(0),
      {node.input(2), corners, node.integer("output_height", 1), node.integer("output_width", 1)},
      {.samples = node.integer("sampling_ratio", 0),
       .takesMax = node.choice<bool>("mode", {{"avg", false}, {"max", true}}),
       .leastExtent = isCentered ? std::nullopt : std::optional(1.0)});
}

// Corners round away from zero.
Array importMaxRoiPool(Node &node) {
  Ints bins = node.get<Ints>("pooled_shape");
  if (bins.size() != 2)
    throw Error("pooled_shape must have two elements");
  Arrays columns = split(widen(node.input(1)), {1, 4}, 1);
  Array corners = columns[1] * node.real("spatial_scale", 1);
  return roiMaxPool(node.input(0), {astype(columns[0], DType::I64),
                                    sign(corners) * floor(abs(corners) + 0.5), bins[0], bins[1]});
}

constexpr Converter kConverters[] = {
    {"MaxRoiPool", importMaxRoiPool},
    {"NonMaxSuppression", importNonMaxSuppression},
    {"RoiAlign", importRoiAlign},
};

} // namespace

Converters detectionConverters() { return kConverters; }

} // namespace plait::importer
