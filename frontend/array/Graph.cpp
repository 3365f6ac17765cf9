// Where arrays meet MLIR.
#include "frontend/array/GraphState.h"
#include "frontend/array/Tracing.h"
#include "ir/Control.h"
#include "ir/LateSizes.h"
#include "ir/Literals.h"
#include "ir/reference/Elements.h"

#include <fmt/ranges.h>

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

SourceWeights describeSources(const Parameters &parameters, const Folder &folder) {
  SourceWeights sources;
  for (const auto &[key, tensor] : parameters) {
    SourceWeight &source = sources.all.emplace_back(key, tensor.dtype(), tensor.sizes());
    if (folder.hasRead(key)) {
      source.role = SourceWeight::Role::Fixed;
      source.elements.assign(tensor.as<char>().data(), tensor.bytes().size());
    }
  }
  return sources;
}

} // namespace

Graph::State::State(Graph &graph)
    : graph(graph), folder(program.parameters, [&graph](const Expr &size) {
        graph.require(kLargestExactFloat - size, "a size is too large to be computed in floats");
      }) {
  builder.setInsertionPointToStart(program.module->getBody());
  main = mlir::func::FuncOp::create(builder, location, "main", builder.getFunctionType({}, {}));
  scopes.push_back({main.addEntryBlock(), {}});
  builder.setInsertionPointToStart(&main.front());
}

Arrays Graph::State::wrap(mlir::ValueRange values) const {
  Arrays arrays;
  for (Value value : values)
    arrays.push_back(wrap(value));
  return arrays;
}

Value Graph::State::unwrap(Array x) const {
  if (x.owner != &graph)
    throw Error("the arrays belong to different graphs");
  Value value = Value::getFromOpaquePointer(x.value);
  if (!std::ranges::count(scopes, value.getParentBlock(), &Scope::block))
    throw Error("an array ({}) is used outside the branch or loop that made it; return it from "
                "there instead",
                x);
  return value;
}

SmallVector<Value> Graph::State::unwrap(const Arrays &arrays) const {
  return llvm::map_to_vector(arrays, [&](Array x) { return unwrap(x); });
}

Arrays Graph::State::append(mlir::OperationState &request) {
  Operation *created = builder.insert(createChecked(request).release());
  folder.foldIfSmall(created);
  return wrap(created->getResults());
}

Value Graph::State::resolve(Array x) {
  Value value = unwrap(x), obstacle = folder.resolve(value);
  if (!obstacle)
    return value;
  if (auto argument = dyn_cast<mlir::BlockArgument>(obstacle);
      argument && argument.getOwner() == &main.front())
    throw DependsOnInput(inputs[argument.getArgNumber()]);
  throw Error("a value that is needed at compile time depends on a branch, loop or callback");
}

std::string Graph::State::addParameter(const std::string &name, const Tensor &tensor) {
  std::string key = name;
  for (size_t n = program.parameters.size(); !program.parameters.emplace(key, tensor).second; ++n)
    key = fmt::format("{}.{}", name, n);
  return key;
}

void Graph::State::removeUnneededOps(mlir::func::FuncOp function) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(llvm::reverse(function.front())))) {
    folder.replaceKnownResults(op);
    if (op->getNumResults() == 0 || !op->use_empty())
      continue;
    if (auto parameter = dyn_cast<ParameterOp>(op))
      program.parameters.erase(parameter.getKey().str());
    op->erase();
  }
}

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
  return state->wrap(argument);
}

Array Graph::constant(const Tensor &tensor, const std::string &name) {
  Value value = tensor.count() <= kLargestLiteral
                    ? createLiteral(state->builder, state->location, tensor)
                    : ParameterOp::create(
                          state->builder, state->location, state->addParameter(name, tensor),
                          Shape(tensor.sizes().begin(), tensor.sizes().end()), tensor.dtype());
  state->folder.foldIfSmall(value.getDefiningOp());
  return state->wrap(value);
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
  request.addOperands(state->unwrap(operands));
  for (const Attribute &attribute : attributes)
    request.addAttribute(attribute.name,
                         std::visit(AttributeConverter{state->builder}, attribute.value));
  return state->append(request);
}

void Graph::require(const Expr &condition, const std::string &message) {
  if (provablyLess(condition, 0))
    throw Error("{}", message);
  auto hasIt = [&](const State::Scope &scope) { return scope.required.contains(condition); };
  if (provablyAtMost(0, condition) || llvm::any_of(state->scopes, hasIt))
    return;
  state->scopes.back().required.insert(condition);
  RequireOp::create(state->builder, state->location, condition, message);
}

std::optional<std::vector<Expr>> Graph::knownElements(Array x) {
  auto fractions = state->folder.fractionsOf(state->unwrap(x));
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
  throw DependsOnSize("a value that is needed at compile time depends on symbolic sizes");
}

void Graph::tie(Array input, size_t output) {
  auto argument = dyn_cast<mlir::BlockArgument>(state->unwrap(input));
  if (!argument || argument.getOwner() != &state->main.front())
    throw Error("only an input can be tied to an output, and this {} is not one", input);
  state->ties.push_back(
      {argument.getArgNumber(), static_cast<unsigned>(std::min<size_t>(output, ~0U))});
}

Program Graph::finish(const std::vector<std::pair<std::string, Array>> &outputs) {
  mlir::OpBuilder &builder = state->builder;
  mlir::func::FuncOp main = state->main;
  SmallVector<Value> results;
  for (const auto &[name, x] : outputs)
    results.push_back(state->unwrap(x));
  if (state->scopes.size() > 1)
    throw Error("a graph cannot be finished inside a branch or loop");
  checkTies(state->ties, main.front().getArgumentTypes(), mlir::ValueRange(results).getTypes());
  auto end = mlir::func::ReturnOp::create(builder, builder.getUnknownLoc(), results);
  main.setType(builder.getFunctionType(main.front().getArgumentTypes(), end.getOperandTypes()));
  for (auto [i, name] : llvm::enumerate(state->inputs))
    main.setArgAttr(i, kNameAttr, builder.getStringAttr(name));
  for (auto [i, output] : llvm::enumerate(outputs))
    main.setResultAttr(i, kNameAttr, builder.getStringAttr(output.first));
  setTies(main, state->ties);
  for (mlir::func::FuncOp function : functionsFrom(main))
    state->removeUnneededOps(function);
  eraseUncalledFunctions(*state->program.module);
  checkSymbols(main);
  state->program.sources = describeSources(state->program.parameters, state->folder);
  return std::move(state->program);
}

} // namespace plait::array
