#include "python/bindings/Exchange.h"

#include "python/bindings/Casters.h"
#include "runtime/DLPack.h"
#include "runtime/Transfer.h"

#include <algorithm>
#include <fmt/ranges.h>
#include <nanobind/stl/pair.h>

namespace plait::python {
namespace {

using namespace nb::literals;
using Pair = std::pair<int, int>;

/// What the protocol calls a capsule before and after a consumer has taken it over.
template <typename Managed> constexpr const char *kFresh = "dltensor_versioned";
template <typename Managed> constexpr const char *kUsed = "used_dltensor_versioned";
template <> constexpr const char *kFresh<DLManagedTensor> = "dltensor";
template <> constexpr const char *kUsed<DLManagedTensor> = "used_dltensor";

nb::handle dlpackName, arrayName;

bool hasDLPack(nb::handle object) { return nb::hasattr(object.type(), dlpackName); }

template <typename Managed> Managed *peek(PyObject *capsule) {
  return PyCapsule_IsValid(capsule, kFresh<Managed>)
             ? static_cast<Managed *>(PyCapsule_GetPointer(capsule, kFresh<Managed>))
             : nullptr;
}

template <typename Managed> std::optional<SharedTensor> consume(nb::handle capsule) {
  auto *managed = peek<Managed>(capsule.ptr());
  if (!managed)
    return std::nullopt;
  SharedTensor tensor = fromDLPack(managed);
  PyCapsule_SetName(capsule.ptr(), kUsed<Managed>);
  return tensor;
}

template <typename Managed> nb::object encapsulate(Managed *managed) {
  return adopt(PyCapsule_New(managed, kFresh<Managed>, [](PyObject *capsule) {
    if (auto *unused = peek<Managed>(capsule))
      unused->deleter(unused);
  }));
}

/// The same tensor under another view, which it keeps alive.
SharedTensor withView(const SharedTensor &tensor, const TensorView &view) {
  return {view, std::make_shared<SharedTensor>(tensor)};
}

nb::object requestCapsule(nb::handle object, void *stream) {
  nb::object place = object.attr("__dlpack_device__")(), type = place[0], id = place[1];
  DLDevice device{static_cast<DLDeviceType>(static_cast<int>(nb::int_(type))),
                  static_cast<int>(nb::int_(id))};
  // The producer makes this stream wait for its own. The legacy default stream is called 1.
  nb::object consumer = fromDLPack(device) == Device::Cuda
                            ? nb::cast(stream ? reinterpret_cast<uintptr_t>(stream) : 1)
                            : nb::none();
  nb::object method = object.attr(dlpackName);
  try {
    return method("stream"_a = consumer, "max_version"_a = Pair(DLPACK_MAJOR_VERSION, 0));
  } catch (nb::python_error &error) {
    if (!error.matches(PyExc_TypeError)) // That is how a producer says that it predates 1.0.
      throw;
    return method("stream"_a = consumer);
  }
}

SharedTensor importTensor(nb::handle object, void *stream) {
  // PyTorch's lazy negation is lost in DLPack.
  if (nb::hasattr(object, "resolve_neg") && nb::cast<bool>(object.attr("is_neg")()))
    throw Error("the tensor is a negated view; call its resolve_neg() first");
  nb::object capsule = requestCapsule(object, stream);
  if (std::optional<SharedTensor> tensor = consume<DLManagedTensorVersioned>(capsule))
    return *tensor;
  std::optional<SharedTensor> legacy = consume<DLManagedTensor>(capsule);
  if (!legacy)
    throw Error("__dlpack__ of a {} did not return a new DLPack capsule",
                nb::inst_name(object).c_str());
  TensorView view = legacy->view();
  view.isReadOnly = true; // An old capsule cannot say that it is not, and JAX's arrays are.
  return withView(*legacy, view);
}

void construct(SharedTensor *self, nb::handle object, nb::handle stream) {
  nb::object array = borrowArray(object, toStream(stream));
  new (self) SharedTensor(asTensor(array) ? *asTensor(array) : shareArray(array));
}

Pair deviceOf(const SharedTensor &tensor) {
  return {toDLPack(tensor.view().device).device_type, 0};
}

/// `stream` needs nothing: a call returns only when its results are complete.
nb::object exportTensor(SharedTensor tensor, nb::handle /*stream*/, std::optional<Pair> maxVersion,
                        std::optional<Pair> device, std::optional<bool> copy) {
  bool moves = device && *device != deviceOf(tensor);
  if (moves && (device->first != kDLCPU || copy == false))
    throw nb::buffer_error("the tensor can move only to the host, and only as a copy");
  if (!moves && copy == true && tensor.view().device != Device::Cpu)
    throw nb::buffer_error("Plait does not copy a tensor within a GPU");
  bool isCopied = moves || copy == true;
  if (isCopied)
    tensor = copyToHost(tensor.view());
  if (maxVersion && maxVersion->first >= DLPACK_MAJOR_VERSION) {
    DLManagedTensorVersioned *managed = toDLPack(tensor);
    managed->flags |= isCopied ? DLPACK_FLAG_BITMASK_IS_COPIED : 0;
    return encapsulate(managed);
  }
  if (tensor.view().isReadOnly)
    throw nb::buffer_error("a read-only tensor needs DLPack 1.0 or later");
  return encapsulate(toLegacyDLPack(tensor));
}

nb::object convert(const SharedTensor &tensor, nb::handle dtype, std::optional<bool> copy) {
  if (copy == false && tensor.view().device != Device::Cpu)
    throw Error("the tensor is on a GPU, so NumPy needs a copy");
  return nb::module_::import_("numpy").attr("array")(toHost(tensor), dtype, "copy"_a = copy);
}

const char *deviceName(const SharedTensor &tensor) {
  return tensor.view().device == Device::Cuda ? "cuda" : "cpu";
}

} // namespace

bool isArrayLike(nb::handle object) {
  // The commonest static leaves are spared the look-ups.
  return !object.is_none() && !PyUnicode_CheckExact(object.ptr()) &&
         (nb::hasattr(object.type(), arrayName) || hasDLPack(object));
}

const SharedTensor *asTensor(nb::handle array) {
  return !numpy::isPlainArray(array) && nb::isinstance<SharedTensor>(array) && nb::inst_ready(array)
             ? nb::inst_ptr<SharedTensor>(array)
             : nullptr;
}

SharedTensor shareArray(nb::handle object) {
  const auto *array = &numpy::NdArray::of(object);
  int64_t width = array->elementBytes();
  nb::object owner = nb::borrow(object);
  if (!nb::cast<bool>(object.attr("dtype").attr("isnative")) ||
      std::ranges::any_of(array->strides(), [&](int64_t stride) { return stride % width != 0; }))
    array = &numpy::NdArray::of(owner = numpy::dense(object));
  std::vector<int64_t> strides;
  for (int64_t stride : array->strides())
    strides.push_back(stride / width);
  TensorView view = array->view();
  view.strides = array->has(numpy::NdArray::RowMajor) ? nullptr : strides.data();
  return {view, std::shared_ptr<void>(owner.release().ptr(), [](PyObject *held) {
            if (nb::is_alive()) {
              nb::gil_scoped_acquire acquire; // A consumer may let go on any thread.
              Py_DECREF(held);
            }
          })};
}

nb::object toHost(const SharedTensor &tensor) {
  SharedTensor onHost = tensor.view().device == Device::Cpu ? tensor : copyToHost(tensor.view());
  return numpy::viewOf(onHost, nb::cast(onHost));
}

nb::object borrowArray(nb::handle object, void *stream) {
  if (numpy::isArray(object) || PyFloat_CheckExact(object.ptr()) ||
      PyLong_CheckExact(object.ptr()) || numpy::isScalar(object) || !hasDLPack(object))
    return numpy::asArray(object);
  try {
    SharedTensor tensor = importTensor(object, stream);
    if (tensor.view().device == Device::Cpu)
      return toHost(tensor);
    return asTensor(object) ? nb::borrow(object) : nb::cast(std::move(tensor));
  } catch (nb::python_error &error) {
    // Such as an array of JAX's that is spread over several devices.
    if (!error.matches(PyExc_BufferError) || !nb::hasattr(object.type(), arrayName))
      throw;
    nb::object array = numpy::asArray(object).attr("view")();
    array.attr("setflags")("write"_a = false); // It may be a copy, so writes would be lost.
    return array;
  }
}

void *toStream(nb::handle stream) {
  if (stream.is_none())
    return nullptr;
  nb::object handle = nb::borrow(stream);
  if (nb::hasattr(stream, "__cuda_stream__"))
    handle = stream.attr("__cuda_stream__")()[1];
  else if (nb::hasattr(stream, "cuda_stream") || nb::hasattr(stream, "ptr"))
    handle = stream.attr(nb::hasattr(stream, "ptr") ? "ptr" : "cuda_stream");
  uintptr_t address = 0;
  if (!nb::try_cast(handle, address))
    throw Error("`stream` must be a CUDA stream or its handle, not {}", nb::repr(stream).c_str());
  return reinterpret_cast<void *>(address); // NOLINT(performance-no-int-to-ptr)
}

void bindExchange(nb::module_ &module) {
  dlpackName = PyUnicode_InternFromString("__dlpack__");
  arrayName = PyUnicode_InternFromString("__array__");
  auto sizesOf = [](const SharedTensor &tensor) {
    return Shape(tensor.view().sizes.begin(), tensor.view().sizes.end());
  };
  nb::class_<SharedTensor>(module, "Tensor",
                           "Elements on the host or a GPU, which `from_dlpack` of any library "
                           "takes without a copy.")
      .def("__init__", construct, "array"_a, "stream"_a.none() = nb::none(),
           "Shares the elements of any library's array.")
      .def_prop_ro("shape", sizesOf, nb::sig("def shape(self) -> tuple[int, ...]"))
      .def_prop_ro("dtype", [](const SharedTensor &tensor) { return tensor.view().dtype; })
      .def_prop_ro("device", deviceName)
      .def("__dlpack_device__", deviceOf)
      .def("__dlpack__", exportTensor, nb::kw_only(), "stream"_a.none() = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__array__", convert, "dtype"_a.none() = nb::none(), "copy"_a = nb::none())
      .def("__repr__", [](const SharedTensor &tensor) {
        return fmt::format("Tensor({}[{}] on {})", tensor.view().dtype,
                           fmt::join(tensor.view().sizes, ", "), deviceName(tensor));
      });
  module.def(
      "borrow_array",
      [](nb::handle array, nb::handle stream) { return borrowArray(array, toStream(stream)); },
      "array"_a, "stream"_a.none() = nb::none(),
      nb::sig("def borrow_array(array: object, stream: object = None) -> typing.Any"),
      "A NumPy array, or a Tensor if it is on a GPU.");
  module.def("has_gpu", hasGpu, "Whether there is an NVIDIA GPU and its driver.");
}

} // namespace plait::python
