#include "runtime/StridedCopy.h"

#include <cstring>

namespace plait {
namespace {

/// The last axes that are contiguous make a run. Of the others, the longest that steps forwards
/// makes the rows, and the rest are looped over.
class Walk {
public:
  Walk(const TensorView &view, Direction direction, const RowCopier &copier)
      : view(view), direction(direction), copier(copier), outerAxes(view.sizes.size()),
        runBytes(bytesOf(view.dtype)) {
    for (; outerAxes > 0 && continuesRun(outerAxes - 1); --outerAxes)
      runBytes *= view.sizes[outerAxes - 1];
    pitch = densePitch = runBytes;
    int64_t denseStep = runBytes;
    for (size_t axis = outerAxes; axis-- > 0; denseStep *= view.sizes[axis])
      if (view.sizes[axis] > rows && step(axis) >= runBytes &&
          std::max(step(axis), denseStep) <= INT32_MAX)
        rowAxis = axis, rows = view.sizes[axis], pitch = step(axis), densePitch = denseStep;
  }

  void visit(size_t axis, std::byte *strided, std::byte *dense, int64_t denseBytes) const {
    for (; axis < outerAxes && (axis == rowAxis || view.sizes[axis] == 1); ++axis)
      denseBytes /= view.sizes[axis];
    if (axis == outerAxes)
      return copier.copy(direction == Direction::ToDense
                             ? RowCopy{dense, strided, runBytes, rows, densePitch, pitch}
                             : RowCopy{strided, dense, runBytes, rows, pitch, densePitch});
    int64_t denseStep = denseBytes / view.sizes[axis];
    for (int64_t i = 0; i < view.sizes[axis]; ++i)
      visit(axis + 1, strided + i * step(axis), dense + i * denseStep, denseStep);
  }

private:
  int64_t step(size_t axis) const { return view.strides[axis] * bytesOf(view.dtype); }
  bool continuesRun(size_t axis) const {
    return !view.strides || view.sizes[axis] == 1 || step(axis) == runBytes;
  }

  const TensorView &view;
  Direction direction;
  const RowCopier &copier;
  size_t outerAxes, rowAxis = SIZE_MAX;
  int64_t runBytes, rows = 1, pitch, densePitch;
};

class HostCopier final : public RowCopier {
public:
  void copy(const RowCopy &rows) const override {
    auto copyRuns = [rows](auto bytes) {
      for (int64_t i = 0; i < rows.count; ++i)
        std::memcpy(rows.to + i * rows.toPitch, rows.from + i * rows.fromPitch, bytes);
    };
    // A transposed tensor's runs are single elements, which are not worth a call each.
    if (rows.bytes == 4)
      copyRuns(std::integral_constant<size_t, 4>());
    else
      copyRuns(rows.bytes);
  }
};

} // namespace

void copyStrided(const TensorView &view, std::byte *dense, Direction direction,
                 const RowCopier &copier) {
  if (view.bytes() > 0)
    Walk(view, direction, copier).visit(0, view.data, dense, static_cast<int64_t>(view.bytes()));
}

void copyStridedOnHost(const TensorView &view, std::byte *dense, Direction direction) {
  copyStrided(view, dense, direction, HostCopier());
}

} // namespace plait
