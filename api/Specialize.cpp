#include "api/Specialize.h"

#include "codegen/Signature.h"
#include "ir/Dialect.h"
#include "ir/Program.h"
#include "ir/Ties.h"

#include "mlir/IR/Verifier.h"

#include <fmt/ranges.h>

namespace plait {
namespace {

using mlir::func::FuncOp;
using Dims = std::map<std::string, int64_t>;

size_t positionOf(const std::string &name, ArrayRef<std::string> names, std::string_view kind) {
  const auto *found = llvm::find(names, name);
  if (found == names.end())
    throw Error("the model has no {} '{}'; it has {}", kind, name,
                names.empty() ? "none" : fmt::format("'{}'", fmt::join(names, "', '")));
  return found - names.begin();
}

void requireSymbol(FuncOp function, const std::string &name) {
  positionOf(name, describeSignature(function).symbols, "variable size");
}

void updateType(FuncOp function) {
  mlir::Block &body = function.front();
  function.setType(mlir::FunctionType::get(function.getContext(), body.getArgumentTypes(),
                                           body.getTerminator()->getOperandTypes()));
}

/// Adds to `dims` what the input's symbols must be for it to have `sizes`.
void bindShape(FuncOp function, const std::string &input, ArrayRef<int64_t> sizes, Dims &dims) {
  const Shape &shape =
      shapeOf(function.getArgument(positionOf(input, inputNames(function), "input")));
  auto binds = [&](const Expr &size, int64_t value) {
    const Atom *symbol = size.asAtom();
    return symbol ? dims.emplace(symbol->name, value).first->second == value : size == value;
  };
  if (!std::ranges::equal(shape, sizes, binds))
    throw Error("input '{}' is [{}] and cannot have the shape [{}]", input, fmt::join(shape, ", "),
                fmt::join(sizes, ", "));
}

} // namespace

void substituteSizes(mlir::ModuleOp module, const std::map<std::string, Expr> &dims) {
  auto fix = [&](const Expr &size) {
    return size.substitute([&](const Atom &atom) -> std::optional<Expr> {
      auto found = dims.find(atom.name);
      return found == dims.end() ? std::nullopt : std::optional<Expr>(found->second);
    });
  };
  auto fixAll = [&](Shape shape) {
    llvm::transform(shape, shape.begin(), fix);
    return shape;
  };
  mlir::MLIRContext *context = module.getContext();
  mlir::AttrTypeReplacer replacer;
  replacer.addReplacement([&](ExprAttr size) -> std::optional<mlir::Attribute> {
    return ExprAttr::get(context, fix(size.getValue()));
  });
  replacer.addReplacement([&](ShapeAttr shape) -> std::optional<mlir::Attribute> {
    return ShapeAttr::get(context, fixAll(shape.getValue()));
  });
  replacer.addReplacement([&](TensorType type) -> std::optional<mlir::Type> {
    return type.withShape(fixAll(type.getShape()));
  });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

void fixSizes(FuncOp function, Dims dims,
              const std::map<std::string, std::vector<int64_t>> &shapes) {
  for (const auto &[name, size] : dims)
    requireSymbol(function, name);
  for (const auto &[input, sizes] : shapes)
    bindShape(function, input, sizes, dims);
  if (dims.empty())
    return;
  auto module = function->getParentOfType<mlir::ModuleOp>();
  substituteSizes(module, {dims.begin(), dims.end()});
  throwOnFailure(function.getContext(), [&] { return mlir::verify(module); });
}

void limitSize(FuncOp function, const std::string &symbol, SizeRange range) {
  requireSymbol(function, symbol);
  auto builder = mlir::OpBuilder::atBlockBegin(&function.front());
  std::string message =
      fmt::format("the size '{}' must be from {} to {}", symbol, range.low, range.high);
  Expr size = Expr::symbol(symbol);
  for (const Expr &slack : {size - range.low, range.high - size})
    RequireOp::create(builder, builder.getUnknownLoc(), slack, message);
}

void selectOutputs(FuncOp function, ArrayRef<std::string> names) {
  Operation *terminator = function.front().getTerminator();
  std::vector<std::string> available = outputNames(function);
  SmallVector<Value> values;
  SmallVector<mlir::Attribute> attributes;
  mlir::Builder builder(function);
  for (const std::string &name : names) {
    values.push_back(terminator->getOperand(positionOf(name, available, "output")));
    attributes.push_back(
        builder.getDictionaryAttr(builder.getNamedAttr(kNameAttr, builder.getStringAttr(name))));
  }
  std::vector<TiedPair> ties;
  for (auto [argument, result] : tiesOf(function))
    if (const auto *kept = llvm::find(names, available[result]); kept != names.end())
      ties.push_back({argument, static_cast<unsigned>(kept - names.begin())});
  setTies(function, ties);
  terminator->setOperands(values);
  updateType(function);
  function.setAllResultAttrs(attributes);
}

void retypeFloatPorts(FuncOp function, DType dtype) {
  auto differs = [&](Value value) { return isFloat(dtypeOf(value)) && dtypeOf(value) != dtype; };
  auto builder = mlir::OpBuilder::atBlockBegin(&function.front());
  unsigned states = countStates(function);
  for (Value argument :
       llvm::make_filter_range(function.getArguments().drop_back(states), differs)) {
    TensorType original = typeOf(argument);
    argument.setType(original.withDType(dtype));
    auto restored = CastOp::create(builder, argument.getLoc(), argument, original.getDType());
    argument.replaceAllUsesExcept(restored, restored);
  }
  Operation *terminator = function.front().getTerminator();
  builder.setInsertionPoint(terminator);
  for (mlir::OpOperand &result : terminator->getOpOperands().drop_back(states))
    if (Value value = result.get(); differs(value))
      result.set(CastOp::create(builder, value.getLoc(), value, dtype));
  updateType(function);
}

} // namespace plait
