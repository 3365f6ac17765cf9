// The few parts of NumPy 2's binary interface that Plait uses. Declaring them here keeps NumPy out
// of the build.
#pragma once

#include "python/bindings/Module.h"
#include "support/Tensor.h"

#include <optional>

namespace plait::python::numpy {

/// Imports NumPy. Call it before anything else here.
void load();

/// The start of a `numpy.ndarray`.
struct NdArray {
  enum Flag : uint16_t { RowMajor = 0x1, Aligned = 0x100, Writeable = 0x400 };

  PyObject head;
  std::byte *data;
  int rank;
  const int64_t *sizeList, *strideList;
  PyObject *base, *descriptor;
  int flags;

  static const NdArray &of(nb::handle array) { return *reinterpret_cast<NdArray *>(array.ptr()); }
  std::span<const int64_t> sizes() const { return {sizeList, static_cast<size_t>(rank)}; }
  std::span<const int64_t> strides() const { return {strideList, static_cast<size_t>(rank)}; }
  bool has(int wanted) const { return (flags & wanted) == wanted; }
};

/// The `numpy.dtype` for `dtype`. For bf16 it comes from the package ml_dtypes.
nb::handle descriptorOf(DType dtype);
/// The element type of a `numpy.dtype` in either byte order, if Plait has it.
std::optional<DType> findDType(nb::handle descriptor);
/// The same for whatever `numpy.dtype` accepts. Throws Error if Plait does not have it.
DType toDType(nb::handle dtypeLike);

/// A row-major array whose elements are not initialized.
nb::object empty(DType dtype, std::span<const int64_t> sizes);
/// `object` as an aligned row-major array in this machine's byte order. It copies only if it must.
nb::object dense(nb::handle object);

/// These copy the elements.
Tensor toTensor(nb::handle arrayLike);
nb::object toArray(const Tensor &tensor);

} // namespace plait::python::numpy
