#include "python/bindings/Module.h"

#include "python/bindings/NumPy.h"
#include "support/Error.h"

namespace plait::python {
namespace {

nb::handle errorType;

} // namespace

void raiseCurrentException() noexcept {
  try {
    throw;
  } catch (nb::python_error &error) {
    error.restore();
  } catch (const Error &error) {
    PyErr_Format(errorType.ptr(), "%s", error.what());
  } catch (const std::bad_alloc &) {
    PyErr_NoMemory();
  } catch (const std::exception &error) {
    PyErr_Format(PyExc_RuntimeError, "%s", error.what());
  }
}

} // namespace plait::python

NB_MODULE(_core, module) {
  using namespace plait::python;
  module.doc() = "Plait's array builder, compiler and runtime. Use them through `plait`.";
  nb::set_leak_warnings(false); // Compiled functions are often globals, which outlive the module.
  numpy::load();

  nb::exception<plait::Error> error(module, "Error", PyExc_ValueError);
  error.attr("__doc__") = "A program, model, option or array that Plait cannot accept.";
  errorType = error;

  bindTrees(module);
  bindSize(module);
  bindGraph(module);
  bindOps(module);
  bindControl(module);
  bindExchange(module);
  bindMetadata(module);
  bindCompiler(module);
  bindLauncher(module);
  bindExplain(module);
  bindDebugging(module);
  bindDispatcher(module);
}
