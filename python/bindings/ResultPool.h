// Memory for large results. A fresh block costs a page fault for each page, which often takes
// longer than the program that fills it, so some blocks are kept when their arrays are freed.
#pragma once

#include "python/bindings/Module.h"
#include "support/DType.h"

#include <span>

namespace plait::python {

/// As `numpy::empty`. The array owns its memory.
nb::object allocateResult(DType dtype, std::span<const int64_t> sizes);

void releaseIdleResults();

} // namespace plait::python
