#include "runtime/DLPack.h"

#include "support/Error.h"

namespace plait {
namespace {

/// Throws Error if addresses would overflow.
bool isRowMajor(const TensorView &view, const int64_t *strides) {
  constexpr int64_t kFurthest = int64_t{1} << 56;
  bool matches = true;
  int64_t expected = 1, reach = 0;
  for (size_t axis = view.sizes.size(); axis-- > 0; expected *= view.sizes[axis]) {
    if (view.sizes[axis] == 1)
      continue;
    int64_t longest = (kFurthest - reach) / (view.sizes[axis] - 1);
    if (strides[axis] > longest || strides[axis] < -longest)
      throw Error("{} is not a possible stride for axis {}", strides[axis], axis);
    reach += (view.sizes[axis] - 1) * std::abs(strides[axis]);
    matches &= strides[axis] == expected;
  }
  return matches;
}

template <typename Managed> SharedTensor adopt(Managed *managed, const TensorView &view) {
  // Nothing is owned until all that can throw is over.
  auto owner = std::shared_ptr<Managed *>(new Managed *(), [](Managed **slot) {
    if (Managed *owned = *slot; owned && owned->deleter)
      owned->deleter(owned);
    delete slot;
  });
  SharedTensor tensor(view, owner);
  *owner = managed;
  return tensor;
}

template <typename Managed> Managed *lend(const SharedTensor &tensor) {
  struct Loan {
    SharedTensor tensor;
    Managed managed{}; // NOLINT(bugprone-invalid-enum-default-initialization)
  };
  auto *loan = new Loan{tensor};
  loan->managed.dl_tensor = asDLTensor(loan->tensor);
  loan->managed.manager_ctx = loan;
  loan->managed.deleter = [](Managed *self) { delete static_cast<Loan *>(self->manager_ctx); };
  return &loan->managed;
}

} // namespace

DLDataType toDLPack(DType dtype) {
  DLDataTypeCode code = dtype == DType::BF16 ? kDLBfloat
                        : isFloat(dtype)     ? kDLFloat
                        : isSigned(dtype)    ? kDLInt
                        : isUnsigned(dtype)  ? kDLUInt
                                             : kDLBool;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * bytesOf(dtype)), 1};
}

DType fromDLPack(DLDataType dtype) {
  for (const DTypeInfo &info : kDTypes)
    if (DLDataType known = toDLPack(info.dtype);
        known.code == dtype.code && known.bits == dtype.bits && known.lanes == dtype.lanes)
      return info.dtype;
  throw Error("Plait has no element type with DLPack's code {}, {} bits and {} lanes", dtype.code,
              dtype.bits, dtype.lanes);
}

DLDevice toDLPack(Device device) { return {device == Device::Cuda ? kDLCUDA : kDLCPU, 0}; }

Device fromDLPack(DLDevice device) {
  if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost)
    return Device::Cpu;
  if (device.device_type != kDLCUDA && device.device_type != kDLCUDAManaged)
    throw Error("Plait cannot use memory on DLPack's device type {}",
                static_cast<int>(device.device_type));
  if (device.device_id != 0)
    throw Error("the tensor is on GPU {}, and Plait uses GPU 0; choose with CUDA_VISIBLE_DEVICES",
                device.device_id);
  return Device::Cuda;
}

TensorView viewOf(const DLTensor &tensor, uint64_t flags) {
  if (tensor.ndim < 0 || (tensor.ndim > 0 && !tensor.shape))
    throw Error("the tensor has rank {} and no sizes", tensor.ndim);
  TensorView view{.data = static_cast<std::byte *>(tensor.data),
                  .dtype = fromDLPack(tensor.dtype),
                  .sizes = {tensor.shape, static_cast<size_t>(tensor.ndim)},
                  .device = fromDLPack(tensor.device),
                  .isReadOnly = (flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0};
  if (countElements(view.sizes) == 0)
    return view;
  if (!view.data)
    throw Error("the tensor has elements, but its data is null");
  view.data += tensor.byte_offset;
  if (tensor.strides && !isRowMajor(view, tensor.strides))
    view.strides = tensor.strides;
  return view;
}

TensorView viewOf(const DLManagedTensorVersioned &managed) {
  if (managed.version.major != DLPACK_MAJOR_VERSION)
    throw Error("the tensor is of DLPack {}, and Plait reads DLPack {}", managed.version.major,
                DLPACK_MAJOR_VERSION);
  return viewOf(managed.dl_tensor, managed.flags);
}

DLTensor asDLTensor(const SharedTensor &tensor) {
  const TensorView &view = tensor.view();
  return {.data = view.data,
          .device = toDLPack(view.device),
          .ndim = static_cast<int32_t>(view.sizes.size()),
          .dtype = toDLPack(view.dtype),
          .shape = const_cast<int64_t *>(view.sizes.data()),
          .strides = const_cast<int64_t *>(tensor.strides().data()),
          .byte_offset = 0};
}

SharedTensor fromDLPack(DLManagedTensorVersioned *managed) {
  return adopt(managed, viewOf(*managed));
}

SharedTensor fromDLPack(DLManagedTensor *managed) {
  return adopt(managed, viewOf(managed->dl_tensor));
}

DLManagedTensorVersioned *toDLPack(const SharedTensor &tensor) {
  auto *managed = lend<DLManagedTensorVersioned>(tensor);
  managed->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  managed->flags = tensor.view().isReadOnly ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  return managed;
}

DLManagedTensor *toLegacyDLPack(const SharedTensor &tensor) {
  if (tensor.view().isReadOnly)
    throw Error("a read-only tensor needs DLPack 1.0 or later");
  return lend<DLManagedTensor>(tensor);
}

} // namespace plait
