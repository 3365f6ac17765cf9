#include "runtime/DLPack.h"
#include "runtime/c/Handles.h"

using namespace plait;
using namespace plait::c;

plait_status *plait_tensor_create(DLDataType dtype, const int64_t *sizes, size_t rank,
                                  DLDevice device, plait_tensor **tensor) {
  return guard([&] {
    require(tensor, "tensor");
    if (device.device_type == kDLCUDAHost || device.device_type == kDLCUDAManaged)
      throw Error("Plait allocates only on kDLCPU and kDLCUDA");
    *tensor = new plait_tensor(
        allocateTensor(fromDLPack(dtype), requireArray(sizes, rank, "sizes"), fromDLPack(device)));
  });
}

plait_status *plait_tensor_wrap(const DLTensor *view, uint64_t flags, plait_tensor **tensor) {
  return guard([&] {
    require(tensor, "tensor");
    *tensor = new plait_tensor({viewOf(require(view, "view"), flags), nullptr});
  });
}

plait_status *plait_tensor_from_dlpack(DLManagedTensorVersioned *managed, plait_tensor **tensor) {
  return guard([&] {
    require(tensor, "tensor");
    // It owns `managed` only when nothing else can fail.
    auto handle =
        Ref<plait_tensor>::adopt(new plait_tensor({viewOf(require(managed, "managed")), nullptr}));
    handle->shared = fromDLPack(managed);
    *tensor = handle.leak();
  });
}

plait_status *plait_tensor_to_dlpack(const plait_tensor *tensor,
                                     DLManagedTensorVersioned **managed) {
  return guard([&] {
    require(managed, "managed");
    *managed = toDLPack(require(tensor, "tensor").shared);
  });
}

plait_status *plait_tensor_view(const plait_tensor *tensor, DLTensor *view) {
  return guard([&] { require(view, "view") = asDLTensor(require(tensor, "tensor").shared); });
}

void plait_tensor_retain(plait_tensor *tensor) { Ref(tensor).leak(); }

void plait_tensor_release(plait_tensor *tensor) { Ref<plait_tensor>::adopt(tensor); }
