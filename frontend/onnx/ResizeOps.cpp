#include "frontend/array/DataSizes.h"
#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"

#include <algorithm>
#include <cmath>

namespace plait::importer {
namespace {

/// Whether the sizes are exact, or bounds on a shape with the input's proportions.
enum class Fit : uint8_t { Stretch, NotLarger, NotSmaller };

/// Exporters write an empty tensor for an input that they leave out.
std::optional<Array> nonEmptyInput(Node &node, size_t index) {
  std::optional<Array> x = node.optionalInput(index);
  return x && x->count() != 0 ? x : std::nullopt;
}

void checkOnePerAxis(std::string_view name, size_t count, size_t axes) {
  if (count != axes)
    throw Error("{} has {} elements, where {} are needed", name, count, axes);
}

Interpolation interpolationOf(Node &node) {
  return node.choice<Interpolation>("mode", {{"nearest", Interpolation::Nearest},
                                             {"linear", Interpolation::Linear},
                                             {"bilinear", Interpolation::Linear},
                                             {"cubic", Interpolation::Cubic},
                                             {"bicubic", Interpolation::Cubic}});
}

ResizeOptions readOptions(Node &node) {
  return {
      .interpolation = interpolationOf(node),
      .alignment = node.choice<Alignment>("coordinate_transformation_mode",
                                          {{"half_pixel", Alignment::Centers},
                                           {"pytorch_half_pixel", Alignment::CentersOrFirst},
                                           {"half_pixel_symmetric", Alignment::CentersSymmetric},
                                           {"tf_half_pixel_for_nn", Alignment::ShiftedCenters},
                                           {"asymmetric", Alignment::Origins},
                                           {"align_corners", Alignment::Corners},
                                           {"tf_crop_and_resize", Alignment::Region}}),
      .rounding = node.choice<Rounding>("nearest_mode", {{"round_prefer_floor", Rounding::HalfDown},
                                                         {"round_prefer_ceil", Rounding::HalfUp},
                                                         {"floor", Rounding::Down},
                                                         {"ceil", Rounding::Up}}),
      .cubicSlope = node.real("cubic_coeff_a", -0.75),
      .antialias = node.flag("antialias"),
      .excludeOutside = node.flag("exclude_outside"),
      .fill = node.real("extrapolation_value", 0),
  };
}

std::vector<ResizedAxis> byScales(Array x, const Ints &axes, const std::vector<double> &scales) {
  checkOnePerAxis("scales", scales.size(), axes.size());
  std::vector<ResizedAxis> targets;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (!std::isfinite(scales[i]) || scales[i] <= 0)
      throw Error("{} is not a possible scale", scales[i]);
    Expr size = x.size(axes[i]);
    if (scales[i] != 1)
      size =
          sizeFrom(astype(astype(sizeScalar(x.graph(), size), DType::F32) * scales[i], DType::I64));
    targets.push_back({axes[i], size, scales[i]});
  }
  return targets;
}

std::vector<ResizedAxis> bySizes(Array x, const Ints &axes, const Shape &sizes, Fit fit) {
  checkOnePerAxis("sizes", sizes.size(), axes.size());
  std::vector<ResizedAxis> targets;
  for (size_t i = 0; i < axes.size(); ++i)
    targets.push_back({axes[i], sizes[i]});
  if (fit == Fit::Stretch)
    return targets;

  auto real = [](const Expr &size) { return static_cast<double>(fixedSize(size)); };
  std::vector<double> scales;
  for (const ResizedAxis &target : targets)
    scales.push_back(real(target.size) / std::max(real(x.size(target.axis)), 1.0));
  double scale = fit == Fit::NotLarger ? std::ranges::min(scales) : std::ranges::max(scales);
  for (ResizedAxis &target : targets)
    target = {target.axis, std::llround(real(x.size(target.axis)) * scale), scale};
  return targets;
}

/// Upsample, and Resize in opset 10, which round down when they enlarge and up when they shrink.
Array importUpsample(Node &node) {
  Array x = node.input(0);
  auto scales = node.find<std::vector<double>>("scales");
  if (node.opset < 7)
    scales = {1, 1, node.get<double>("height_scale"), node.get<double>("width_scale")};
  ResizeOptions options{.interpolation = interpolationOf(node), .alignment = Alignment::Origins};
  for (const ResizedAxis &target :
       byScales(x, axisRange(0, x.rank()), scales ? *scales : toReals(node.input(1)))) {
    options.rounding = target.scale < 1 ? Rounding::Up : Rounding::Down;
    x = resize(x, {target}, options);
  }
  return x;
}

Array importResize(Node &node) {
  if (node.opset < 11)
    return importUpsample(node);
  Array x = node.input(0);
  ResizeOptions options = readOptions(node);
  Ints axes = normalizeAxes(node.find<Ints>("axes").value_or(axisRange(0, x.rank())), x.rank());
  Fit fit = node.choice<Fit>("keep_aspect_ratio_policy", {{"stretch", Fit::Stretch},
                                                          {"not_larger", Fit::NotLarger},
                                                          {"not_smaller", Fit::NotSmaller}});
  std::optional<Array> region = nonEmptyInput(node, 1), scales = nonEmptyInput(node, 2),
                       sizes = nonEmptyInput(node, 3);
  if (scales.has_value() == sizes.has_value())
    throw Error("exactly one of scales and sizes is needed");
  std::vector<ResizedAxis> targets =
      sizes ? bySizes(x, axes, sizesFrom(*sizes), fit) : byScales(x, axes, toReals(*scales));
  if (region && options.alignment == Alignment::Region) {
    std::vector<double> ends = toReals(*region);
    checkOnePerAxis("roi", ends.size(), 2 * axes.size());
    for (size_t i = 0; i < axes.size(); ++i)
      targets[i].region = {ends[i], ends[axes.size() + i]};
  }
  return resize(x, targets, options);
}

Array importGridSample(Node &node) {
  auto border = node.choice<Border>(
      "padding_mode",
      {{"zeros", Border::Zeros}, {"border", Border::Edge}, {"reflection", Border::Mirror}});
  Interpolation interpolation =
      node.find<std::string>("mode") ? interpolationOf(node) : Interpolation::Linear;
  return gridSample(node.input(0), node.input(1),
                    {interpolation, border, node.flag("align_corners")});
}

constexpr Converter kConverters[] = {
    {"GridSample", importGridSample},
    {"Resize", importResize},
    {"Upsample", importUpsample},
};

} // namespace

Converters resizeConverters() { return kConverters; }

} // namespace plait::importer
