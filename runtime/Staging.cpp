#include "runtime/Staging.h"

#include <algorithm>

namespace plait {
namespace {

bool needsStandIn(const TensorView &tensor) {
  return tensor.device == Device::Cpu && !tensor.isDense(bytesOf(tensor.dtype));
}

} // namespace

std::span<const TensorView> Staging::standIn(std::span<const TensorView> tensors) {
  if (std::ranges::none_of(tensors, needsStandIn))
    return tensors;
  views.assign(tensors.begin(), tensors.end());
  buffers.resize(views.size());
  for (size_t i = 0; i < views.size(); ++i)
    if (needsStandIn(views[i])) {
      views[i].data = buffers[i].reserve(static_cast<int64_t>(views[i].bytes()));
      views[i].strides = nullptr;
    }
  return views;
}

void Staging::copy(std::span<const TensorView> tensors, std::span<const TensorView> standIns,
                   Direction direction) {
  for (size_t i = 0; i < tensors.size(); ++i)
    if (tensors[i].data != standIns[i].data)
      copyStridedOnHost(tensors[i], standIns[i].data, direction);
}

} // namespace plait
