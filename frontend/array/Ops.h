// Every operation on arrays. They follow NumPy: operands broadcast and promote, negative axes and
// indices count from the end, and bad arguments throw Error.
#pragma once

// IWYU pragma: begin_exports
#include "frontend/array/Control.h"
#include "frontend/array/Creation.h"
#include "frontend/array/Elementwise.h"
#include "frontend/array/Floats.h"
#include "frontend/array/Gradient.h"
#include "frontend/array/Indexing.h"
#include "frontend/array/Layers.h"
#include "frontend/array/Movement.h"
#include "frontend/array/Products.h"
#include "frontend/array/Quantization.h"
#include "frontend/array/Reductions.h"
#include "frontend/array/Resize.h"
#include "frontend/array/Sizes.h"
#include "frontend/array/Sorting.h"
#include "frontend/array/Windows.h"
// IWYU pragma: end_exports
