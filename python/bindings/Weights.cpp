// A compiled model's list of weights, and the same code with other weights or none.
#include "api/Weights.h"

#include "api/Save.h"
#include "python/bindings/Casters.h"
#include "python/bindings/Runner.h"
#include "runtime/Safetensors.h"
#include "runtime/Weights.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/shared_ptr.h>

namespace plait::python {
namespace {

namespace fs = std::filesystem;
using namespace nb::literals;

std::shared_ptr<Runner> withTensors(const Runner &runner, const NamedTensors &weights) {
  nb::gil_scoped_release release;
  return runner.with(withWeights(runner.executable(), weights));
}

std::shared_ptr<Runner> withFile(const Runner &runner, const fs::path &file) {
  return withTensors(runner, readWeights(file, runner.executable().sources));
}

std::shared_ptr<Runner> withArrays(const Runner &runner, const nb::dict &arrays) {
  NamedTensors weights;
  for (auto [name, array] : arrays)
    weights.emplace(nb::str(name).c_str(), numpy::toTensor(array));
  return withTensors(runner, weights);
}

std::vector<SourceWeight> listOf(const Runner &runner) {
  std::vector<SourceWeight> listed = runner.executable().sources.all;
  std::erase_if(listed, std::not_fn(&SourceWeight::isListed));
  return listed;
}

} // namespace

void bindWeightLists(nb::module_ &module) {
  nb::class_<SourceWeight>(module, "Weight", "An entry of a model's list of weights.")
      .def_ro("name", &SourceWeight::name)
      .def_prop_ro("dtype", [](const SourceWeight &weight) { return weight.dtype; })
      .def_prop_ro(
          "shape", [](const SourceWeight &weight) { return nb::tuple(nb::cast(weight.sizes)); },
          nb::sig("def shape(self) -> tuple[int, ...]"))
      .def_prop_ro("is_built_in", &SourceWeight::isBuiltIn,
                   "Whether the code is right only for the elements that it was compiled with.")
      .def("__repr__",
           [](const SourceWeight &weight) { return weight.name + ": " + describeType(weight); });

  module.def("save_program", saveProgram, "program"_a, "file"_a);
  module.def("open_runner", [](Runner &runner) { runner.open(); }, "runner"_a);
  module.def("listed_weights", listOf, "runner"_a);
  module.def("with_weights", withArrays, "runner"_a, "weights"_a);
  module.def("with_weights_file", withFile, "runner"_a, "file"_a);
  module.def(
      "without_weights",
      [](const Runner &runner) { return runner.with(withoutWeights(runner.executable())); },
      "runner"_a);
  module.def(
      "save_weights",
      [](const Runner &runner, const Program &program, const fs::path &file) {
        writeSafetensors(listedWeights(runner.executable().sources, program.parameters), file);
      },
      "runner"_a, "program"_a, "file"_a);
}

} // namespace plait::python
