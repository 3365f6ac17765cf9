// Matches a caller's tensors with a model's signature. Every mismatch throws Error.
#pragma once

#include "runtime/Executable.h"
#include "runtime/TensorView.h"

#include <map>

namespace plait {

using NamedTensors = std::map<std::string, Tensor, std::less<>>;

/// Such as `f32[batch, 768]`.
std::string describeType(const Port &port);
std::string describeType(const TensorView &tensor);
inline std::string describeType(const Tensor &tensor) {
  return describeType(TensorView::of(tensor));
}

/// Such as `'a', 'b'`.
std::string describeNames(std::span<const Port> ports);

/// The tensors in the order of the model's inputs.
std::vector<Tensor> orderInputs(const Executable &executable, const NamedTensors &inputs);

/// Refills `views` with views of `tensors`.
std::span<const TensorView> viewAll(std::span<const Tensor> tensors,
                                    std::vector<TensorView> &views);

inline constexpr int64_t kUnbound = -1;

/// Checks devices, element types and shapes, and sets `sizes` to the values of the model's symbols,
/// or to kUnbound for those that no input has. It allocates only if `sizes` must grow.
void bindSizes(const Executable &executable, std::span<const Tensor> inputs,
               std::vector<int64_t> &sizes);
void bindSizes(const Executable &executable, std::span<const TensorView> inputs,
               std::vector<int64_t> &sizes);

void checkOutputCount(const Executable &executable, size_t count);
/// Checks that `output` has the planned sizes, and that the model can write it.
void checkOutput(const Executable &executable, const Port &port, const TensorView &output,
                 std::span<const int64_t> planned);

/// The memory of an input or output.
struct Extent {
  uintptr_t begin, end;
  const Port *port;
  bool isOutput;
};

/// Throws Error if an output shares memory with any tensor but the input that is tied to it.
/// `extents` is room to work in.
void checkOverlaps(const Executable &executable, std::span<const TensorView> inputs,
                   std::span<const TensorView> outputs, std::vector<Extent> &extents);

} // namespace plait
