// The texts behind `plait.explain` and `plait.profile`, and the viewer.
#include "debug/explain/Profile.h"
#include "debug/view/View.h"
#include "python/bindings/NumPy.h"
#include "python/bindings/Runner.h"
#include "runtime/Files.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

namespace plait::python {
namespace {

using namespace nb::literals;

std::vector<Tensor> toTensors(const nb::list &arrays) {
  std::vector<Tensor> tensors;
  for (nb::handle array : arrays)
    tensors.push_back(numpy::toTensor(array));
  return tensors;
}

auto explainRunner(const Runner &runner, const nb::list &inputs) {
  Description description = describeProgram(runner.executable(), toTensors(inputs));
  return std::tuple(toText(description), toJson(description));
}

auto profileRunner(const Runner &runner, const nb::list &inputs) {
  std::vector<Tensor> tensors = toTensors(inputs);
  Executable executable = runner.executable();
  nb::gil_scoped_release release;
  Profile result = profile(std::move(executable), tensors, {.threads = runner.threadCount()});
  return std::tuple(toText(result), toJson(result), toChromeTrace(result));
}

void savePage(const Viewer &viewer, const std::filesystem::path &file, const Runner &runner) {
  std::string page = viewer.page(file.stem().string(), describeProgram(runner.executable()));
  writeAtomically(file, [&](std::ostream &out) { out << page; });
}

} // namespace

void bindExplain(nb::module_ &module) {
  nb::class_<Viewer>(module, "Viewer", "Makes a page of one compilation.")
      .def(nb::init())
      .def(
          "watch",
          [](const Viewer &viewer, CompileOptions &options) {
            options.observers.push_back(viewer.observer());
          },
          "options"_a)
      .def("save", savePage, "file"_a, "runner"_a);
  module.def("explain", explainRunner, "runner"_a, "inputs"_a, "The text, and the JSON.");
  module.def("profile", profileRunner, "runner"_a, "inputs"_a, "The same, and the Chrome trace.");
}

} // namespace plait::python
