// The few parts of NumPy 2's binary interface that Plait uses. Declaring them here keeps NumPy out
// of the build.
#pragma once

#include "python/bindings/Module.h"
#include "runtime/TensorView.h"
#include "support/Error.h"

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

  /// Throws Error if Plait has no such type.
  DType dtype() const;
  int64_t elementBytes() const;
  /// Whether it is row-major, aligned, and in this machine's byte order.
  bool isDense() const;
  /// The elements of a dense array, which must outlive the view.
  TensorView view() const;
};

/// A `numpy.ndarray`, or with `isArray` also an instance of a subclass.
bool isPlainArray(nb::handle object);
bool isArray(nb::handle object);
/// A `numpy.generic`.
bool isScalar(nb::handle object);

/// The `numpy.dtype` for `dtype`. For bf16 it comes from the package ml_dtypes.
nb::handle descriptorOf(DType dtype);
/// The element type of a `numpy.dtype` in either byte order, if Plait has it.
std::optional<DType> findDType(nb::handle descriptor);
/// The same for whatever `numpy.dtype` accepts. Throws Error if Plait does not have it.
DType toDType(nb::handle dtypeLike);

/// A row-major array whose elements are not initialized.
nb::object empty(DType dtype, std::span<const int64_t> sizes);
/// An array over a tensor on the host, whose elements `owner` keeps alive.
nb::object viewOf(const SharedTensor &tensor, nb::object owner);
/// `object` as a `numpy.ndarray`, and as a dense one. They copy only if they must.
nb::object asArray(nb::handle object);
nb::object dense(nb::handle object);
/// The one element of a dense array, as a `numpy.generic`.
nb::object toScalar(nb::handle array);
void copyInto(nb::handle target, nb::handle source);

/// These copy the elements.
Tensor toTensor(nb::handle arrayLike);
nb::object toArray(const Tensor &tensor);

/// A `PyDataMem_Handler`.
struct Allocator {
  char name[127];
  uint8_t version = 1;
  void *context = nullptr;
  void *(*allocate)(void *context, size_t bytes);
  void *(*allocateZeros)(void *context, size_t count, size_t bytes);
  void *(*reallocate)(void *context, void *start, size_t bytes);
  void (*free)(void *context, void *start, size_t bytes);
};

/// While it lives, this thread's new arrays use an Allocator, which is given in a capsule.
class AllocatorScope {
public:
  explicit AllocatorScope(nb::handle capsule);
  ~AllocatorScope();

private:
  nb::object previous;
};

} // namespace plait::python::numpy
