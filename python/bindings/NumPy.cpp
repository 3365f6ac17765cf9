#include "python/bindings/NumPy.h"

#include <algorithm>

namespace plait::python::numpy {
namespace {

/// Positions in NumPy's table of types and functions.
enum Slot : uint16_t {
  AbiVersion = 0,
  ArrayType = 2,
  ScalarType = 10,
  CopyInto = 50,
  MakeScalar = 60,
  FromAny = 69,
  NewFromDescriptor = 94,
  ToDescriptor = 174,
  SetBase = 282,
  SetAllocator = 304,
};

/// The start of a `numpy.dtype`.
struct Descriptor {
  PyObject head;
  PyObject *scalarType;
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

PyTypeObject *typeAt(Slot slot) { return static_cast<PyTypeObject *>(table[slot]); }

nb::object toDescriptor(nb::handle dtypeLike) {
  PyObject *descriptor = nullptr;
  call<int>(ToDescriptor, dtypeLike.ptr(), &descriptor);
  return adopt(descriptor);
}

/// NumPy's letter for the kind.
char kindOf(DType dtype) { return "biuf"[static_cast<size_t>(infoOf(dtype).kind)]; }

nb::object fromAny(nb::handle object, nb::handle descriptor, int flags) {
  constexpr int kNoSubclass = 0x40;
  return adopt(call<PyObject *>(FromAny, object.ptr(), descriptor.inc_ref().ptr(), 0, 0,
                                flags | kNoSubclass, nullptr));
}

} // namespace

void load() {
  nb::object capsule = nb::module_::import_("numpy._core._multiarray_umath").attr("_ARRAY_API");
  table = static_cast<void **>(PyCapsule_GetPointer(capsule.ptr(), nullptr));
  if (!table || call<unsigned>(AbiVersion) >> 24 != 2)
    throw nb::import_error("Plait needs NumPy 2");
}

DType NdArray::dtype() const {
  std::optional<DType> found = findDType(descriptor);
  return found ? *found : toDType(descriptor);
}

int64_t NdArray::elementBytes() const { return Descriptor::of(descriptor).bytes; }

bool NdArray::isDense() const {
  return has(RowMajor | Aligned) && Descriptor::of(descriptor).byteOrder != '>';
}

TensorView NdArray::view() const {
  return {.data = data, .dtype = dtype(), .sizes = sizes(), .isReadOnly = !has(Writeable)};
}

bool isPlainArray(nb::handle object) { return Py_IS_TYPE(object.ptr(), typeAt(ArrayType)); }
bool isArray(nb::handle object) { return PyObject_TypeCheck(object.ptr(), typeAt(ArrayType)); }
bool isScalar(nb::handle object) { return PyObject_TypeCheck(object.ptr(), typeAt(ScalarType)); }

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
  if (dtype.is(descriptors[static_cast<size_t>(DType::BF16)]))
    return DType::BF16;
  if (descriptor.number >= kFirstUserType)
    return nb::getattr(descriptor.scalarType, "__name__").equal(nb::str("bfloat16"))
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
  return adopt(call<PyObject *>(NewFromDescriptor, table[ArrayType],
                                descriptorOf(dtype).inc_ref().ptr(), static_cast<int>(sizes.size()),
                                sizes.data(), nullptr, nullptr, 0, nullptr));
}

nb::object viewOf(const SharedTensor &tensor, nb::object owner) {
  const TensorView &view = tensor.view();
  if (view.bytes() == 0) // Its data may be null, which would ask NumPy to allocate.
    return empty(view.dtype, view.sizes);
  std::vector<int64_t> strides;
  for (int64_t stride : tensor.strides())
    strides.push_back(stride * bytesOf(view.dtype));
  nb::object array = adopt(call<PyObject *>(
      NewFromDescriptor, table[ArrayType], descriptorOf(view.dtype).inc_ref().ptr(),
      static_cast<int>(strides.size()), view.sizes.data(), strides.data(), view.data,
      view.isReadOnly ? 0 : int{NdArray::Writeable}, nullptr));
  if (call<int>(SetBase, array.ptr(), owner.release().ptr()) < 0)
    throw nb::python_error();
  return array;
}

nb::object asArray(nb::handle object) {
  return isPlainArray(object) ? nb::borrow(object) : fromAny(object, {}, 0);
}

nb::object dense(nb::handle object) {
  nb::object owner = asArray(object);
  const NdArray &array = NdArray::of(owner);
  if (array.isDense())
    return owner;
  return fromAny(owner, descriptorOf(array.dtype()), NdArray::RowMajor | NdArray::Aligned);
}

nb::object toScalar(nb::handle object) {
  const NdArray &array = NdArray::of(object);
  return adopt(call<PyObject *>(MakeScalar, array.data, array.descriptor, object.ptr()));
}

void copyInto(nb::handle target, nb::handle source) {
  if (call<int>(CopyInto, target.ptr(), source.ptr()) < 0)
    throw nb::python_error();
}

Tensor toTensor(nb::handle arrayLike) {
  nb::object owner = dense(arrayLike);
  const NdArray &array = NdArray::of(owner);
  Tensor tensor(array.dtype(), {array.sizes().begin(), array.sizes().end()});
  std::copy_n(array.data, tensor.bytes().size(), tensor.bytes().data());
  return tensor;
}

nb::object toArray(const Tensor &tensor) {
  nb::object array = empty(tensor.dtype(), tensor.sizes());
  std::ranges::copy(tensor.bytes(), NdArray::of(array).data);
  return array;
}

AllocatorScope::AllocatorScope(nb::handle capsule)
    : previous(adopt(call<PyObject *>(SetAllocator, capsule.ptr()))) {}

AllocatorScope::~AllocatorScope() { Py_XDECREF(call<PyObject *>(SetAllocator, previous.ptr())); }

} // namespace plait::python::numpy
