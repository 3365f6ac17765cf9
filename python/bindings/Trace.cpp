#include "python/bindings/Trace.h"

#include "python/bindings/Module.h"

#include <algorithm>

namespace plait::python {
namespace {

thread_local std::shared_ptr<Trace> currentTrace;
std::vector<std::string> libraryPaths;

template <typename T> nb::object own(T *object) {
  return nb::steal(reinterpret_cast<PyObject *>(object));
}

/// Such as `train.py:12`. It looks no further out than `last`.
std::optional<std::string> locateUser(const void *last) {
  for (nb::object held = own(PyThreadState_GetFrame(PyThreadState_Get()));
       held && !held.is_none() && held.ptr() != last;) {
    auto *frame = reinterpret_cast<PyFrameObject *>(held.ptr());
    nb::object name = own(PyFrame_GetCode(frame)).attr("co_filename");
    nb::bytes encoded(name.attr("encode")("utf-8", "replace"));
    std::string_view file = encoded.c_str();
    if (std::ranges::none_of(libraryPaths, [&](auto &path) { return file.starts_with(path); }))
      return fmt::format("{}:{}", file, PyFrame_GetLineNumber(frame));
    held = held.attr("f_back");
  }
  return std::nullopt;
}

} // namespace

std::shared_ptr<Trace> Trace::current() { return currentTrace; }

void Trace::begin(std::string traceName) {
  name = std::move(traceName);
  firstFrame = PyEval_GetFrame();
  outer = std::exchange(currentTrace, shared_from_this());
}

void Trace::end() {
  if (!isCurrent())
    return;
  recorded.reset();
  currentTrace = std::move(outer);
}

bool Trace::isCurrent() const { return currentTrace.get() == this; }

array::Graph &Trace::graph() {
  if (!recorded)
    throw Error("a traced array is used after its trace has ended; return it from the traced "
                "function instead of keeping it in a global, an attribute or a list");
  if (!isCurrent())
    throw Error("a traced array is used in another trace or thread than the one that made it; "
                "pass it as an argument, on the same thread");
  recorded->setLocation(locateUser(firstFrame).value_or(name));
  return *recorded;
}

void setLibraryPaths(std::vector<std::string> prefixes) { libraryPaths = std::move(prefixes); }

} // namespace plait::python
