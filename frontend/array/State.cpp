#include "frontend/array/State.h"

#include "frontend/array/Elementwise.h"
#include "support/RunNumber.h"

namespace plait::array {

// Arithmetic on sizes is exact, and stops at the bitcast. What follows may wrap around.
Array runNumber(Graph &graph) {
  return bitcast(graph.emit("size", {}, {{"value", Expr::symbol(std::string(kRunNumber))}}),
                 DType::U64);
}

} // namespace plait::array
