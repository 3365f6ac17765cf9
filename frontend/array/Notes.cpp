#include "frontend/array/Notes.h"

#include "frontend/array/GraphState.h"
#include "ir/ValueNames.h"

namespace plait::array {

Array withNote(Array x, const std::string &note) {
  Graph::State &state = x.graph().internals();
  Operation *op = state.unwrap(x).getDefiningOp();
  auto place = dyn_cast<mlir::NameLoc>(op->getLoc());
  std::string text = place ? fmt::format("{}: {}", place.getName().str(), note) : note;
  op->setLoc(mlir::NameLoc::get(state.builder.getStringAttr(text)));
  return x;
}

void nameValue(Array x, const std::string &name) {
  Graph::State &state = x.graph().internals();
  if (Operation *op = state.unwrap(x).getDefiningOp(); op && op->getLoc() == state.location)
    setValueName(op, name);
}

} // namespace plait::array
