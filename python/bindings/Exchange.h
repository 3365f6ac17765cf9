// `_core.Tensor`, and how the arrays of other libraries get in and out through DLPack.
#pragma once

#include "python/bindings/Module.h"
#include "runtime/TensorView.h"

namespace plait::python {

/// Whether it has `__dlpack__` or `__array__`.
bool isArrayLike(nb::handle object);

/// `object` as a `numpy.ndarray` if it is on the host, and otherwise as a `_core.Tensor`. What has
/// `__dlpack__` is not copied, and on a GPU is ready for work on `stream`.
nb::object borrowArray(nb::handle object, void *stream = nullptr);

/// Null unless `array` is a `_core.Tensor`.
const SharedTensor *asTensor(nb::handle array);

/// It shares the elements of a NumPy array, unless DLPack cannot describe how they lie.
SharedTensor shareArray(nb::handle object);

/// A `_core.Tensor` as a `numpy.ndarray`, which is a copy if the tensor is on a GPU.
nb::object toHost(const SharedTensor &tensor);

/// A CUDA stream's handle, from None, an integer, or a stream of PyTorch, CuPy or the like.
void *toStream(nb::handle stream);

} // namespace plait::python
