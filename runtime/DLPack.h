// Tensors to and from DLPack, without a copy. What Plait cannot represent throws Error.
#pragma once

#include "runtime/TensorView.h"

#include <dlpack/dlpack.h>

namespace PLAIT_PUBLIC plait {

DType fromDLPack(DLDataType dtype);
DLDataType toDLPack(DType dtype);

/// Pinned memory counts as the host's, and managed memory as the GPU's.
Device fromDLPack(DLDevice device);
DLDevice toDLPack(Device device);

/// The view points into `tensor`'s sizes and strides.
TensorView viewOf(const DLTensor &tensor, uint64_t flags = 0);
TensorView viewOf(const DLManagedTensorVersioned &managed);
/// The result points into `tensor`.
DLTensor asDLTensor(const SharedTensor &tensor);

/// These own `managed` unless they throw. Its deleter runs on the thread that drops the last copy.
SharedTensor fromDLPack(DLManagedTensorVersioned *managed);
SharedTensor fromDLPack(DLManagedTensor *managed);

/// The caller calls the result's deleter.
DLManagedTensorVersioned *toDLPack(const SharedTensor &tensor);
/// For consumers older than DLPack 1.0, which cannot be told that a tensor is read-only.
DLManagedTensor *toLegacyDLPack(const SharedTensor &tensor);

} // namespace PLAIT_PUBLIC plait
