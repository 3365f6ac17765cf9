#include "python/bindings/Signature.h"

#include "python/bindings/Exchange.h"
#include "python/bindings/NumPy.h"
#include "python/bindings/Tree.h"

#include <algorithm>
#include <bit>

namespace plait::python {
namespace {

using numpy::NdArray;

/// The words that say what follows. Sizes and counts are never negative.
enum Mark : int8_t {
  Keyword = -1,
  Container = -2,
  Static = -3,
  Input = -4,
  Symbolic = -5,
  OnGpu = -6
};

int64_t bitsOf(nb::handle number) { return std::bit_cast<int64_t>(PyFloat_AsDouble(number.ptr())); }

/// Whether `==` would miss a difference, as between 0.0 and -0.0, or see none, as between NaNs.
bool isComparedByBits(nb::handle x) { return PyFloat_CheckExact(x.ptr()) || numpy::isScalar(x); }

/// Python's hash, or nothing if `x` has none.
std::optional<size_t> tryHash(nb::handle x) {
  Py_hash_t hash = PyObject_Hash(x.ptr());
  if (hash != -1)
    return hash;
  PyErr_Clear();
  return std::nullopt;
}

/// Static leaves follow their own `==` if they could be the keys of a dict.
bool isSameStatic(nb::handle a, nb::handle b) {
  return isSameValue(a, b) ||
         (a.type().is(b.type()) && !isComparedByBits(a) && tryHash(a) && a.equal(b));
}

size_t mix(size_t digest, size_t word) { return std::rotl(digest ^ word, 29) * 0x9e3779b97f4a7c15; }

} // namespace

bool isSameValue(nb::handle a, nb::handle b) {
  if (a.is(b) || !a.type().is(b.type()))
    return a.is(b);
  PyObject *x = a.ptr();
  if (PyFloat_CheckExact(x))
    return bitsOf(a) == bitsOf(b);
  if (PyTuple_CheckExact(x))
    return std::ranges::equal(itemsOf(a), itemsOf(b), isSameValue);
  if (numpy::isScalar(a))
    return a.attr("tobytes")().equal(b.attr("tobytes")());
  return (PyLong_CheckExact(x) || PyUnicode_CheckExact(x) || PyBytes_CheckExact(x)) && a.equal(b);
}

bool isTraced(nb::handle leaf, Traced traced) {
  if (numpy::isPlainArray(leaf))
    return traced >= Traced::Arrays;
  if (PyFloat_CheckExact(leaf.ptr()))
    return traced >= Traced::Floats;
  if (PyLong_CheckExact(leaf.ptr()) || PyBool_Check(leaf.ptr()))
    return traced >= Traced::Everything;
  if (!numpy::isScalar(leaf))
    return traced >= Traced::Arrays && isArrayLike(leaf);
  std::optional<DType> dtype = numpy::findDType(nb::object(leaf.attr("dtype")));
  return dtype && traced >= (isFloat(*dtype) ? Traced::Arrays : Traced::Everything);
}

Signature::Signature() {
  words.reserve(32);
  objects.reserve(8);
}

void Signature::add(nb::handle argument, const Policy &policy, std::vector<nb::object> &arrays,
                    int depth) {
  if (std::optional<Branch> branch = Branch::of(argument, depth)) {
    addWord(Container);
    addWord(std::ssize(branch->items()));
    addObject(argument.type());
    for (nb::handle key : branch->keys())
      addObject(key);
    for (nb::handle item : branch->items())
      add(item, policy, arrays, depth + 1);
  } else if (isTraced(argument, policy.traced)) {
    addWord(Input);
    addObject(argument.type());
    addArray(arrays.emplace_back(borrowArray(argument)), policy);
  } else {
    addWord(Static);
    addObject(argument);
  }
}

void Signature::addKeyword(nb::handle name) {
  addWord(Keyword);
  addObject(name);
}

void Signature::addArray(nb::handle object, const Policy &policy) {
  if (const SharedTensor *tensor = asTensor(object)) {
    addType(tensor->view().dtype, tensor->view().sizes, policy);
    return addWord(OnGpu);
  }
  const NdArray &array = NdArray::of(object);
  addType(array.dtype(), array.sizes(), policy);
  // Strides decide whether a reshape is a view, and so where a write to it lands.
  addWord(array.has(NdArray::RowMajor));
  if (!array.has(NdArray::RowMajor))
    for (int64_t stride : array.strides())
      addWord(stride);
}

void Signature::addType(DType dtype, std::span<const int64_t> sizes, const Policy &policy) {
  int64_t rank = std::ssize(sizes);
  addWord(static_cast<int64_t>(dtype));
  addWord(rank);
  for (int64_t axis = 0; axis < rank; ++axis) {
    auto isThis = [&](int named) { return named == axis || named == axis - rank; };
    addWord(std::ranges::any_of(policy.symbolicAxes, isThis) ? Symbolic : sizes[axis]);
  }
}

void Signature::addWord(int64_t word) {
  words.push_back(word);
  digest = mix(digest, word);
}

void Signature::addObject(nb::handle object) {
  objects.push_back(nb::borrow(object));
  digest = mix(digest, PyFloat_CheckExact(object.ptr())
                           ? bitsOf(object)
                           : tryHash(object).value_or(reinterpret_cast<size_t>(object.ptr())));
}

bool Signature::operator==(const Signature &other) const {
  return words == other.words && std::ranges::equal(objects, other.objects, isSameStatic);
}

} // namespace plait::python
