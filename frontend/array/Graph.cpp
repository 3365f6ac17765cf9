// Where arrays meet MLIR.
#include "frontend/array/Array.h"
#include "frontend/array/Folder.h"
#include "ir/Literals.h"
#include "ir/reference/Elements.h"

#include <fmt/ranges.h>
#include <set>

namespace plait::array {
namespace {

struct AttributeConverter {
  mlir::Attribute operator()(bool value) { return builder.getBoolAttr(value); }
  mlir::Attribute operator()(int64_t value) { return builder.getI64IntegerAttr(value); }
  mlir::Attribute operator()(double value) { return builder.getF64FloatAttr(value); }
  mlir::Attribute operator()(const Ints &values) { return builder.getDenseI64ArrayAttr(values); }
  mlir::Attribute operator()(const Expr &size) { return builder.getAttr<ExprAttr>(size); }
  mlir::Attribute operator()(const Shape &shape) { return builder.getAttr<ShapeAttr>(shape); }
  mlir::Attribute operator()(DType dtype) { return builder.getAttr<DTypeAttr>(dtype); }

  mlir::Attribute operator()(Comparison comparison) {
    constexpr std::array kPredicates{Predicate::Eq, Predicate::Ne, Predicate::Lt, Predicate::Le};
    return builder.getAttr<PredicateAttr>(kPredicates[static_cast<size_t>(comparison)]);
  }

  mlir::Attribute operator()(Reduction reduction) {
    constexpr std::array kCombiners{Combiner::Add, Combiner::Mul, Combiner::Min, Combiner::Max,
                                    Combiner::Replace};
    return builder.getAttr<CombinerAttr>(kCombiners[static_cast<size_t>(reduction)]);
  }

  mlir::Builder builder;
};

/// Creates an op that is in no block. Unlike MLIR's builders, it throws if the op is ill-typed.
mlir::OwningOpRef<Operation *> createChecked(mlir::OperationState &state) {
  std::string complaint;
  mlir::ScopedDiagnosticHandler handler(
      state.getContext(), [&](mlir::Diagnostic &diagnostic) { complaint = diagnostic.str(); });

  // Inference reads attributes as an op stores them, so a draft without results comes first.
  mlir::OwningOpRef<Operation *> draft = Operation::create(state);
  if (failed(cast<mlir::InferTypeOpInterface>(*draft).inferReturnTypes(
          state.getContext(), state.location, state.operands, draft->getRawDictionaryAttrs(),
          draft->getPropertiesStorage(), {}, state.types)))
    throw Error("{}", complaint);
  mlir::OwningOpRef<Operation *> op = Operation::create(state);
  if (failed(op->getName().verifyInvariants(*op)))
    throw Error("{}", complaint);
  return op;
}

} // namespace

struct Graph::State {
  explicit State(Graph &graph)
      : folder(program.parameters, [&graph](const Expr &size) {
          graph.require(kLargestExactFloat - size, "a size is too large to be computed in floats");
        }) {
    builder.setInsertionPointToStart(program.module->getBody());
    main = mlir::func::FuncOp::create(builder, location, "main", builder.getFunctionType({}, {}));
    builder.setInsertionPointToStart(main.addEntryBlock());
  }

  Value resolve(Array x) {
    Value value = Value::getFromOpaquePointer(x.value);
    if (mlir::BlockArgument argument = folder.resolve(value))
      throw DependsOnInput(inputs[argument.getArgNumber()]);
    return value;
  }

  /// A key for a parameter, which is `name` unless that is taken.
  std::string addParameter(const std::string &name, const Tensor &tensor) {
    std::string key = name;
    for (size_t n = program.parameters.size(); !program.parameters.emplace(key, tensor).second; ++n)
      key = fmt::format("{}.{}", name, n);
    return key;
  }

  void removeUnneededOps() {
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(llvm::reverse(main.front())))) {
      folder.replaceKnownResults(op);
      if (op->getNumResults() == 0 || !op->use_empty())
        continue;
      if (auto parameter = dyn_cast<ParameterOp>(op))
        program.parameters.erase(parameter.getKey().str());
      op->erase();
    }
  }

  Program program;
  mlir::OpBuilder builder{program.context.get()};
  mlir::Location location = builder.getUnknownLoc();
  mlir::func::FuncOp main;
  Folder folder;
  std::vector<std::string> inputs;
  std::set<Expr, ExprLess> required;
};

DType Array::dtype() const { return dtypeOf(Value::getFromOpaquePointer(value)); }
const Shape &Array::shape() const { return shapeOf(Value::getFromOpaquePointer(value)); }

Graph::Graph() : state(std::make_unique<State>(*this)) {}
Graph::~Graph() = default;

Array Graph::input(const std::string &name, DType dtype, Shape shape) {
  Ints fixed;
  for (const Expr &size : shape) {
    if (size.constant())
      fixed.push_back(size.constantTerm());
    else if (!size.asAtom() || size.asAtom()->kind != Atom::Kind::Symbol)
      throw Error("the size {} of the input '{}' is neither a number nor a symbol", size, name);
  }
  countElements(fixed);
  if (llvm::is_contained(state->inputs, name))
    throw Error("two inputs are named '{}'", name);
  state->inputs.push_back(name);
  Value argument =
      state->main.front().addArgument(state->builder.getType<TensorType>(std::move(shape), dtype),
                                      mlir::NameLoc::get(state->builder.getStringAttr(name)));
  return {*this, argument.getAsOpaquePointer()};
}

Array Graph::constant(const Tensor &tensor, const std::string &name) {
  Value value = tensor.count() <= kLargestLiteral
                    ? createLiteral(state->builder, state->location, tensor)
                    : ParameterOp::create(
                          state->builder, state->location, state->addParameter(name, tensor),
                          Shape(tensor.sizes().begin(), tensor.sizes().end()), tensor.dtype());
  state->folder.foldIfSmall(value.getDefiningOp());
  return {*this, value.getAsOpaquePointer()};
}

void Graph::setLocation(const std::string &name) {
  state->location = mlir::NameLoc::get(state->builder.getStringAttr(name));
}

Array Graph::emit(std::string_view op, const Arrays &operands,
                  std::initializer_list<Attribute> attributes) {
  return emitMany(op, operands, attributes).front();
}

Arrays Graph::emitMany(std::string_view op, const Arrays &operands,
                       std::initializer_list<Attribute> attributes) {
  mlir::OperationState request(state->location, fmt::format("plait.{}", op));
  for (Array operand : operands) {
    if (operand.owner != this)
      throw Error("the arrays belong to different graphs");
    request.addOperands(Value::getFromOpaquePointer(operand.value));
  }
  for (const Attribute &attribute : attributes)
    request.addAttribute(attribute.name,
                         std::visit(AttributeConverter{state->builder}, attribute.value));
  Operation *created = state->builder.insert(createChecked(request).release());
  state->folder.foldIfSmall(created);
  Arrays results;
  for (Value result : created->getResults())
    results.push_back({*this, result.getAsOpaquePointer()});
  return results;
}

void Graph::require(const Expr &condition, const std::string &message) {
  if (provablyLess(condition, 0))
    throw Error("{}", message);
  if (!provablyAtMost(0, condition) && state->required.insert(condition).second)
    RequireOp::create(state->builder, state->location, condition, message);
}

std::optional<std::vector<Expr>> Graph::knownElements(Array x) {
  auto fractions = state->folder.fractionsOf(Value::getFromOpaquePointer(x.value));
  if (!fractions || isFloat(x.dtype()))
    return std::nullopt;
  std::vector<Expr> elements;
  for (const Fraction &fraction : *fractions)
    elements.push_back(fraction.numerator);
  return elements;
}

std::vector<Expr> Graph::elements(Array x) {
  state->resolve(x);
  if (auto known = knownElements(x))
    return *known;
  std::vector<Expr> elements;
  for (reference::Integer integer : reference::read<reference::Integer>(evaluate(x)))
    elements.emplace_back(static_cast<int64_t>(integer));
  return elements;
}

Tensor Graph::evaluate(Array x) {
  if (const Tensor *tensor = state->folder.tensorOf(state->resolve(x)))
    return *tensor;
  throw Error("a value that is needed at compile time depends on symbolic sizes; fix them with "
              "--dim or --shape");
}

Program Graph::finish(const std::vector<std::pair<std::string, Array>> &outputs) {
  mlir::OpBuilder &builder = state->builder;
  mlir::func::FuncOp main = state->main;
  SmallVector<Value> results;
  for (const auto &[name, x] : outputs)
    results.push_back(Value::getFromOpaquePointer(x.value));
  auto end = mlir::func::ReturnOp::create(builder, builder.getUnknownLoc(), results);
  main.setType(builder.getFunctionType(main.front().getArgumentTypes(), end.getOperandTypes()));
  for (auto [i, name] : llvm::enumerate(state->inputs))
    main.setArgAttr(i, kNameAttr, builder.getStringAttr(name));
  for (auto [i, output] : llvm::enumerate(outputs))
    main.setResultAttr(i, kNameAttr, builder.getStringAttr(output.first));
  state->removeUnneededOps();
  return std::move(state->program);
}

} // namespace plait::array
