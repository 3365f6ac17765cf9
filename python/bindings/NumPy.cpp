#include "python/bindings/NumPy.h"

#include "support/Error.h"

#include <algorithm>

namespace plait::python::numpy {
namespace {

/// Positions in NumPy's table of types and functions.
enum Slot : uint16_t {
  AbiVersion = 0,
  ArrayType = 2,
  FromAny = 69,
  NewFromDescriptor = 94,
  ToDescriptor = 174,
};

/// The start of a `numpy.dtype`.
struct Descriptor {
  PyObject head;
  PyTypeObject *scalarType;
  char kind, code, byteOrder, unused;
  int number;
  uint64_t flags;
  int64_t bytes;

  static const Descriptor &of(nb::handle dtype) {
    return *reinterpret_cast<Descriptor *>(dtype.ptr());
  }
};

void **table;
std::array<nb::handle, kDTypes.size()> descriptors;

template <typename Result, typename... Args> Result call(Slot slot, Args... args) {
  return reinterpret_cast<Result (*)(Args...)>(table[slot])(args...);
}

nb::object checked(PyObject *result) {
  if (!result)
    throw nb::python_error();
  return nb::steal(result);
}

nb::object toDescriptor(nb::handle dtypeLike) {
  PyObject *descriptor = nullptr;
  call<int>(ToDescriptor, dtypeLike.ptr(), &descriptor);
  return checked(descriptor);
}

/// NumPy's letter for the kind.
char kindOf(DType dtype) { return "biuf"[static_cast<size_t>(infoOf(dtype).kind)]; }

nb::object fromAny(nb::handle object, nb::handle descriptor, int flags) {
  constexpr int kNoSubclass = 0x40;
  return checked(call<PyObject *>(FromAny, object.ptr(), descriptor.inc_ref().ptr(), 0, 0,
                                  flags | kNoSubclass, nullptr));
}

} // namespace

void load() {
  nb::object capsule = nb::module_::import_("numpy._core._multiarray_umath").attr("_ARRAY_API");
  table = static_cast<void **>(PyCapsule_GetPointer(capsule.ptr(), nullptr));
  if (!table || call<unsigned>(AbiVersion) >> 24 != 2)
    throw nb::import_error("Plait needs NumPy 2");
}

nb::handle descriptorOf(DType dtype) {
  nb::handle &descriptor = descriptors[static_cast<size_t>(dtype)];
  if (!descriptor) {
    nb::object name = dtype == DType::BF16
                          ? nb::object(nb::module_::import_("ml_dtypes").attr("bfloat16"))
                          : nb::str(fmt::format("{}{}", kindOf(dtype), bytesOf(dtype)).c_str());
    descriptor = toDescriptor(name).release();
  }
  return descriptor;
}

std::optional<DType> findDType(nb::handle dtype) {
  constexpr int kFirstUserType = 256;
  const Descriptor &descriptor = Descriptor::of(dtype);
  if (descriptor.number >= kFirstUserType)
    return std::string_view(descriptor.scalarType->tp_name).ends_with("bfloat16")
               ? std::optional(DType::BF16)
               : std::nullopt;
  for (const DTypeInfo &info : kDTypes)
    if (info.bytes == descriptor.bytes && kindOf(info.dtype) == descriptor.kind)
      return info.dtype;
  return std::nullopt;
}

DType toDType(nb::handle dtypeLike) {
  nb::object descriptor = toDescriptor(dtypeLike);
  if (std::optional<DType> dtype = findDType(descriptor))
    return *dtype;
  throw Error("the element type {} is not supported; use bool, an integer or a real float",
              nb::str(nb::handle(descriptor)).c_str());
}

nb::object empty(DType dtype, std::span<const int64_t> sizes) {
  return checked(
      call<PyObject *>(NewFromDescriptor, table[ArrayType], descriptorOf(dtype).inc_ref().ptr(),
                       static_cast<int>(sizes.size()), sizes.data(), nullptr, nullptr, 0, nullptr));
}

nb::object dense(nb::handle object) {
  nb::object array = fromAny(object, {}, 0);
  return fromAny(array, descriptorOf(toDType(NdArray::of(array).descriptor)),
                 NdArray::RowMajor | NdArray::Aligned);
}

Tensor toTensor(nb::handle arrayLike) {
  nb::object owner = dense(arrayLike);
  const NdArray &array = NdArray::of(owner);
  Tensor tensor(toDType(array.descriptor), {array.sizes().begin(), array.sizes().end()});
  std::copy_n(array.data, tensor.bytes().size(), tensor.bytes().data());
  return tensor;
}

nb::object toArray(const Tensor &tensor) {
  nb::object array = empty(tensor.dtype(), tensor.sizes());
  std::ranges::copy(tensor.bytes(), NdArray::of(array).data);
  return array;
}

} // namespace plait::python::numpy
