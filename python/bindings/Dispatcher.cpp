// `_core.Dispatcher`, the base of `plait.Function`. A call that was compiled before runs no Python
// code. For the others it calls the subclass's `_specialize`, or within a trace its `_inline`.
#include "python/bindings/Casters.h"
#include "python/bindings/Signature.h"
#include "python/bindings/Specialization.h"
#include "python/bindings/Tree.h"

#include <algorithm>
#include <cstring>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/tuple.h>
#include <unordered_map>

namespace plait::python {
namespace {

using namespace nb::literals;

constexpr size_t kMostEntries = 1024;

class Dispatcher {
public:
  /// `policies` has the arguments that do not follow `usual`, by position and by name.
  Dispatcher(Policy usual, nb::dict policies, bool takesOut, bool allowsOverlap)
      : usual(std::move(usual)), policies(std::move(policies)), takesOut(takesOut),
        allowsOverlap(allowsOverlap) {}

  /// `keywords` may be null.
  nb::object call(nb::handle self, nb::handle arguments, nb::handle keywords) {
    nb::object out, rest = nb::borrow(keywords);
    if (takesOut && keywords && PyDict_GetItemString(keywords.ptr(), "out")) {
      rest = adopt(PyDict_Copy(keywords.ptr()));
      out = rest.attr("pop")("out");
      out = out.is_none() ? nb::object() : out;
    }
    auto named = [&] { return rest ? rest : nb::dict(); };
    if (Trace::current())
      return self.attr("_inline")(arguments, named(), out ? out : nb::none());

    Request request{.allowsOverlap = allowsOverlap};
    Signature signature = describe(arguments, rest, request.inputs);
    auto [place, entry] = find(signature);
    if (!entry || !entry->code.isCurrent()) {
      nb::object made = self.attr("_specialize")(arguments, named(), static_cast<bool>(entry));
      entry = insert(place, {std::move(signature), nb::cast<Specialization>(made)});
    }
    entry->lastUse = ++clock;
    return entry->code.run(std::move(request), out);
  }

  const Policy &policyFor(nb::handle positionOrName) const {
    PyObject *policy = PyDict_GetItem(policies.ptr(), positionOrName.ptr());
    return policy ? nb::cast<const Policy &>(nb::handle(policy)) : usual;
  }

  size_t size() const { return entries.size(); }
  /// Freeing an entry can run any Python code, which must find the table in order.
  void clear() { std::exchange(entries, {}); }

  int traverse(visitproc visit, void *arg) const {
    for (const auto &[place, entry] : entries) {
      for (nb::handle object : entry->signature.heldObjects())
        Py_VISIT(object.ptr());
      if (int status = entry->code.traverse(visit, arg))
        return status;
    }
    return 0;
  }

private:
  struct Entry {
    Signature signature;
    Specialization code;
    uint64_t lastUse = 0;
  };

  Signature describe(nb::handle arguments, nb::handle keywords,
                     std::vector<nb::object> &inputs) const {
    Signature signature;
    auto positional = itemsOf(arguments);
    inputs.reserve(positional.size());
    for (Py_ssize_t i = 0; i < std::ssize(positional); ++i)
      signature.add(positional[i], hasPolicies ? policyFor(nb::int_(i)) : usual, inputs);
    if (keywords)
      for (auto [name, argument] : nb::borrow<nb::dict>(keywords)) {
        signature.addKeyword(name);
        signature.add(argument, policyFor(name), inputs);
      }
    return signature;
  }

  /// The signature's place in the table, and its entry if it has one. Comparing can run Python
  /// code, and so other threads, which is why no iterator is kept and collisions take the next key.
  std::pair<size_t, std::shared_ptr<Entry>> find(const Signature &signature) const {
    for (size_t place = signature.hash();; ++place) {
      auto found = entries.find(place);
      std::shared_ptr<Entry> entry = found == entries.end() ? nullptr : found->second;
      if (!entry || entry->signature == signature)
        return {place, std::move(entry)};
    }
  }

  std::shared_ptr<Entry> insert(size_t place, Entry entry) {
    if (entries.size() >= kMostEntries)
      entries.extract(std::ranges::min_element(
          entries, {}, [](const auto &pair) { return pair.second->lastUse; }));
    auto shared = std::make_shared<Entry>(std::move(entry));
    std::exchange(entries[place], shared);
    return shared;
  }

  Policy usual;
  nb::dict policies;
  bool hasPolicies = policies.size() > 0;
  bool takesOut, allowsOverlap;
  std::unordered_map<size_t, std::shared_ptr<Entry>> entries;
  uint64_t clock = 0;
};

PyObject *callSlot(PyObject *self, PyObject *arguments, PyObject *keywords) {
  return releaseOrRaise([&] {
           if (!nb::inst_ready(self))
             throw Error("the function was not initialized");
           return nb::inst_ptr<Dispatcher>(self)->call(self, arguments, keywords);
         })
      .ptr();
}

int traverseSlot(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE(self));
  return nb::inst_ready(self) ? nb::inst_ptr<Dispatcher>(self)->traverse(visit, arg) : 0;
}

int clearSlot(PyObject *self) {
  if (nb::inst_ready(self))
    nb::inst_ptr<Dispatcher>(self)->clear();
  return 0;
}

PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void *>(callSlot)},
                       {Py_tp_traverse, reinterpret_cast<void *>(traverseSlot)},
                       {Py_tp_clear, reinterpret_cast<void *>(clearSlot)},
                       {}};

void construct(Specialization *self, std::shared_ptr<Runner> runner, nb::object result,
               const std::vector<std::tuple<size_t, size_t, Form>> &slots,
               std::vector<nb::tuple> guards, std::vector<nb::object> captured) {
  for (const nb::tuple &guard : guards)
    if (guard.size() < 2 || guard.size() > kLongestGuard)
      throw Error("a guard has from 2 to {} items", kLongestGuard);
  new (self) Specialization{
      std::move(runner), std::move(result), {}, std::move(guards), std::move(captured)};
  for (auto [leaf, output, form] : slots)
    self->slots.push_back({leaf, output, form});
}

/// `array.tobytes() == bytes`, without a copy if the array is row-major.
bool hasBytes(nb::handle object, const nb::bytes &bytes) {
  if (!numpy::isArray(object) || !numpy::NdArray::of(object).has(numpy::NdArray::RowMajor))
    return object.attr("tobytes")().equal(bytes);
  const auto &array = numpy::NdArray::of(object);
  return std::cmp_equal(countElements(array.sizes()) * array.elementBytes(), bytes.size()) &&
         std::memcmp(array.data, bytes.data(), bytes.size()) == 0;
}

} // namespace

void bindDispatcher(nb::module_ &module) {
  nb::enum_<Traced>(module, "Traced", "Which leaves are inputs. Each includes those before it.")
      .value("NOTHING", Traced::Nothing)
      .value("ARRAYS", Traced::Arrays)
      .value("FLOATS", Traced::Floats)
      .value("EVERYTHING", Traced::Everything);
  nb::class_<Policy>(module, "Policy", "How to treat the leaves of one argument.")
      .def(nb::init<Traced, std::vector<int>>(), "traced"_a, "symbolic_axes"_a)
      .def(
          "traces", [](const Policy &p, nb::handle leaf) { return isTraced(leaf, p.traced); },
          "leaf"_a.none());

  nb::enum_<Form>(module, "Form", "How Python gets an output.")
      .value("ARRAY", Form::Array)
      .value("SCALAR", Form::Scalar)
      .value("NUMBER", Form::Number);
  nb::class_<Specialization>(module, "Specialization", "A function compiled for one signature.")
      .def("__init__", construct, "runner"_a, "result"_a.none(), "slots"_a, "guards"_a,
           "captured"_a);
  module.def("has_bytes", hasBytes, "Whether `array.tobytes()` would give these bytes.");

  nb::class_<Dispatcher>(module, "Dispatcher", nb::type_slots(slots),
                         "Finds and runs the program for the arguments of a call.")
      .def(nb::init<Policy, nb::dict, bool, bool>(), "usual"_a, "policies"_a, "takes_out"_a,
           "allows_overlap"_a)
      .def("_policy", &Dispatcher::policyFor, "position_or_name"_a, nb::rv_policy::copy)
      .def("cache_size", &Dispatcher::size, "The number of programs that are held in memory.")
      .def("cache_clear", &Dispatcher::clear, "Drops the programs that are held in memory.");
}

} // namespace plait::python
