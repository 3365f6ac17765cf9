#include "python/bindings/Module.h"

#include "python/bindings/NumPy.h"
#include "support/Error.h"

NB_MODULE(_core, module) {
  using namespace plait::python;
  module.doc() = "Plait's array builder, compiler and runtime. Use them through `plait`.";
  nb::set_leak_warnings(false); // Compiled functions are often globals, which outlive the module.
  numpy::load();

  nb::exception<plait::Error> error(module, "Error", PyExc_ValueError);
  error.attr("__doc__") = "A program, model, option or array that Plait cannot accept.";

  bindSize(module);
  bindGraph(module);
  bindOps(module);
  bindCompiler(module);
}
