#include "frontend/array/Notes.h"

#include "frontend/array/GraphState.h"

namespace plait::array {

Array withNote(Array x, const std::string &note) {
  Graph::State &state = x.graph().internals();
  Operation *op = state.unwrap(x).getDefiningOp();
  auto place = dyn_cast<mlir::NameLoc>(op->getLoc());
  std::string text = place ? fmt::format("{}: {}", place.getName().str(), note) : note;
  op->setLoc(mlir::NameLoc::get(state.builder.getStringAttr(text)));
  return x;
}

} // namespace plait::array
