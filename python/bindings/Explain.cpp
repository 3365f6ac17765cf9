// The texts behind `plait.explain` and `plait.profile`.
#include "debug/explain/Profile.h"
#include "python/bindings/NumPy.h"
#include "python/bindings/Runner.h"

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

} // namespace

void bindExplain(nb::module_ &module) {
  module.def("explain", explainRunner, "runner"_a, "inputs"_a, "The text, and the JSON.");
  module.def("profile", profileRunner, "runner"_a, "inputs"_a, "The same, and the Chrome trace.");
}

} // namespace plait::python
