#include "runtime/TensorView.h"

#include <algorithm>

namespace plait {

AddressRange TensorView::extent() const {
  auto start = reinterpret_cast<uintptr_t>(data);
  if (!strides)
    return {start, start + bytes()};
  AddressRange range{start, start + bytesOf(dtype)};
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    (strides[axis] < 0 ? range.begin : range.end) +=
        (sizes[axis] - 1) * strides[axis] * bytesOf(dtype);
  return range;
}

bool TensorView::mayOverlapItself() const {
  // It does not if each axis steps past all that the finer ones reach.
  for (size_t axis = 0; strides && axis < sizes.size(); ++axis) {
    if (sizes[axis] == 1)
      continue;
    int64_t step = std::abs(strides[axis]), reach = 0;
    for (size_t other = 0; other < sizes.size(); ++other)
      if (other != axis && std::abs(strides[other]) <= step)
        reach += (sizes[other] - 1) * std::abs(strides[other]);
    if (step <= reach)
      return true;
  }
  return false;
}

bool isOnGpu(std::span<const TensorView> tensors) {
  return std::ranges::count(tensors, Device::Cuda, &TensorView::device) > 0;
}

SharedTensor::SharedTensor(const TensorView &view, std::shared_ptr<void> owner)
    : own(view), owner(std::move(owner)) {
  size_t rank = view.sizes.size();
  auto words = std::make_shared<std::vector<int64_t>>(2 * rank);
  std::ranges::copy(view.sizes, words->begin());
  uint64_t rowMajor = 1; // It may wrap in an empty tensor, whose strides mean nothing.
  for (size_t axis = rank; axis-- > 0; rowMajor *= view.sizes[axis])
    (*words)[rank + axis] = view.strides ? view.strides[axis] : static_cast<int64_t>(rowMajor);
  own.sizes = {words->data(), rank};
  own.strides = view.strides ? words->data() + rank : nullptr;
  axes = std::move(words);
}

SharedTensor::SharedTensor(const Tensor &tensor)
    : SharedTensor(TensorView::of(tensor), std::make_shared<Tensor>(tensor)) {}

} // namespace plait
