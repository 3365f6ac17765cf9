#include "python/bindings/Casters.h"
#include "python/bindings/Module.h"

namespace plait::python {

void bindOps(nb::module_ &) {}

} // namespace plait::python
