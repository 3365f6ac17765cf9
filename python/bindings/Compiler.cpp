// `_core.Program` and `_core.Model`.
#include "api/Compile.h"
#include "python/bindings/Casters.h"
#include "python/bindings/Module.h"
#include "runtime/Model.h"

#include <nanobind/stl/shared_ptr.h>

namespace plait::python {

void bindCompiler(nb::module_ &module) {
  nb::class_<Model>(module, "Model")
      .def("run", [](std::shared_ptr<Model> model, const std::vector<Tensor> &inputs) {
        return Context(std::move(model), 1).run(inputs);
      });
  nb::class_<Program>(module, "Program")
      .def("__str__",
           [](const Program &program) {
             std::string text;
             llvm::raw_string_ostream(text) << program.module.get();
             return text;
           })
      .def("compile", [](Program &program) {
        return std::make_shared<Model>(compile(std::move(program), Target::host()));
      });
}

} // namespace plait::python
