#include "frontend/array/Tracing.h"

#include "frontend/array/GraphState.h"

namespace plait::array {
namespace {

/// How far back an element is followed. Exporters take a dozen ops to prepare a shape.
constexpr int kMostSteps = 24, kStepsOfArithmetic = 4;

bool isFromData(const Atom &atom) { return atom.isLeaf() && atom.name.starts_with("data$"); }

/// Whether `op` gives the numbers of its operand, in their order.
bool keepsNumbers(Operation *op) {
  return isa_and_present<ReshapeOp>(op) ||
         (isa_and_present<CastOp>(op) && isInteger(dtypeOf(op->getOperand(0))) &&
          dtypeOf(op->getResult(0)) == DType::I64);
}

class ElementTracer {
public:
  explicit ElementTracer(Graph &graph) : graph(graph), state(graph.internals()) {}

  Array trace(Value value, const Index &index, int steps) {
    if (std::optional<Expr> size = state.boundSizeOf(value))
      return graph.emit("cast", {graph.emit("size", {}, {{"value", *size}})},
                        {{"dtype", dtypeOf(value)}});
    Operation *op = value.getDefiningOp();
    if (!op || steps <= 0 || state.folder.fractionsOf(value))
      return pick(value, index);
    if (auto movement = dyn_cast<MovementOp>(op))
      for (const Source &source :
           movement.getSources(cast<mlir::OpResult>(value).getResultNumber(), index)) {
        if (llvm::all_of(source.conditions, std::bind_front(provablyAtMost, 0)))
          return trace(source.value, source.index, steps - 1);
        if (llvm::none_of(source.conditions, [](const Expr &x) { return provablyLess(x, 0); }))
          break;
      }
    if (!op->hasTrait<Pointwise>() || isFloat(dtypeOf(op->getOperand(0))))
      return pick(value, index);
    return repeatOnScalars(op, index, steps - kStepsOfArithmetic);
  }

private:
  Array repeatOnScalars(Operation *op, const Index &index, int steps) {
    mlir::OperationState request(state.location, op->getName());
    for (Value operand : op->getOperands())
      request.addOperands(state.unwrap(trace(operand, index, steps)));
    if (llvm::equal(request.operands, op->getOperands()))
      return state.wrap(op->getResult(0));
    request.addAttributes(op->getAttrDictionary().getValue());
    return state.append(request).front();
  }

  Array pick(Value value, const Index &index) {
    Array x = state.wrap(value);
    if (x.count() != 1)
      x = graph.emit(
          "slice", {x},
          {{"starts", index}, {"shape", Shape(x.rank(), 1)}, {"steps", Ints(x.rank(), 1)}});
    return x.rank() == 0 ? x : graph.emit("reshape", {x}, {{"shape", Shape()}});
  }

  Graph &graph;
  Graph::State &state;
};

} // namespace

Value originOf(Value value) {
  while (keepsNumbers(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

std::optional<Expr> Graph::State::boundSizeOf(Value value) const {
  for (const Scope &scope : scopes)
    if (auto found = scope.sizes.find(originOf(value)); found != scope.sizes.end())
      return found->second;
  return std::nullopt;
}

bool dependsOnData(const Expr &size) {
  bool found = false;
  size.forEachAtom([&](const AtomRef &atom) { found |= isFromData(*atom); });
  return found;
}

SizeScope::SizeScope(Graph &graph) {
  for (const Graph::State::Scope &scope : graph.internals().scopes)
    for (const auto &[count, symbol] : scope.sizes)
      symbols.insert(symbol.asAtom()->name);
}

bool SizeScope::sees(const Shape &sizes) const {
  bool seesAll = true;
  for (const Expr &size : sizes)
    size.forEachAtom([&](const AtomRef &atom) {
      seesAll &= !isFromData(*atom) || symbols.contains(atom->name);
    });
  return seesAll;
}

Array traceElement(Array x, int64_t position) {
  return ElementTracer(x.graph()).trace(x.graph().internals().unwrap(x),
                                        delinearize(position, x.shape()), kMostSteps);
}

std::vector<Expr> requirementsOf(Graph &graph) {
  std::vector<Expr> conditions;
  graph.internals().program.module->walk(
      [&](RequireOp op) { conditions.push_back(op.getCondition()); });
  return conditions;
}

} // namespace plait::array
