#include "python/bindings/Overlap.h"

#include "python/bindings/NumPy.h"

#include <algorithm>

namespace plait::python {
namespace {

struct Extent {
  const std::byte *begin, *end;
  size_t array;
};

Extent extentOf(const numpy::NdArray &array, size_t number) {
  Extent extent{array.data, array.data + array.elementBytes(), number};
  for (int axis = 0; axis < array.rank; ++axis) {
    int64_t reach = (array.sizes()[axis] - 1) * array.strides()[axis];
    (reach < 0 ? extent.begin : extent.end) += reach;
  }
  return extent;
}

} // namespace

std::vector<bool> findCrowded(std::span<const nb::handle> arrays) {
  std::vector<Extent> extents;
  extents.reserve(arrays.size());
  for (size_t i = 0; i < arrays.size(); ++i)
    if (const auto &array = numpy::NdArray::of(arrays[i]); countElements(array.sizes()) > 0)
      extents.push_back(extentOf(array, i));
  std::ranges::sort(extents, {}, &Extent::begin);

  std::vector<bool> crowded(arrays.size());
  const Extent *furthest = nullptr;
  for (const Extent &extent : extents) {
    if (furthest && extent.begin < furthest->end)
      crowded[extent.array] = crowded[furthest->array] = true;
    if (!furthest || extent.end > furthest->end)
      furthest = &extent;
  }
  return crowded;
}

bool shareMemory(nb::handle a, nb::handle b) {
  return nb::cast<bool>(nb::module_::import_("numpy").attr("shares_memory")(a, b));
}

} // namespace plait::python
