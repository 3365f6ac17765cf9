// Registers the dialect, and reads and prints its type and attributes.
#include "ir/Dialect.h"

#include "support/Error.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include <fmt/ranges.h>

#include "ir/Dialect.cpp.inc"
#include "ir/Enums.cpp.inc"
#include "ir/Interfaces.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "ir/Types.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "ir/Attributes.cpp.inc"

namespace plait {
namespace {

using mlir::AsmParser;
using mlir::failure;
using mlir::ParseResult;
using mlir::success;

ParseResult parseSum(AsmParser &parser, Expr &sum);

ParseResult parseFactor(AsmParser &parser, Expr &factor) {
  int64_t number = 0;
  if (auto parsed = parser.parseOptionalInteger(number); parsed.has_value()) {
    factor = number;
    return *parsed;
  }
  if (succeeded(parser.parseOptionalLParen()))
    return failure(parseSum(parser, factor) || parser.parseRParen());

  using Function = Expr (*)(const Expr &, const Expr &);
  static const std::pair<const char *, Function> kFunctions[] = {
      {"floordiv", floorDiv}, {"mod", mod}, {"min", min}, {"max", max}};
  for (auto [name, function] : kFunctions)
    if (succeeded(parser.parseOptionalKeyword(name))) {
      Expr lhs, rhs;
      if (parser.parseLParen() || parseSum(parser, lhs) || parser.parseComma() ||
          parseSum(parser, rhs) || parser.parseRParen())
        return failure();
      if ((function == floorDiv || function == mod) && provablyAtMost(rhs, 0))
        return parser.emitError(parser.getCurrentLocation(), "a divisor must be positive");
      factor = function(lhs, rhs);
      return success();
    }

  std::string name;
  if (parser.parseKeywordOrString(&name))
    return failure();
  factor = Expr::symbol(name);
  return success();
}

ParseResult parseSum(AsmParser &parser, Expr &sum) {
  sum = 0;
  bool negative = succeeded(parser.parseOptionalMinus());
  do {
    Expr term = negative ? -1 : 1;
    do {
      Expr factor;
      if (parseFactor(parser, factor))
        return failure();
      term = term * factor;
    } while (succeeded(parser.parseOptionalStar()));
    sum = sum + term;
    negative = succeeded(parser.parseOptionalMinus());
  } while (negative || succeeded(parser.parseOptionalPlus()));
  return success();
}

ParseResult parseExpr(AsmParser &parser, Expr &expr) {
  try {
    return parseSum(parser, expr);
  } catch (const Error &error) {
    return parser.emitError(parser.getCurrentLocation(), error.what());
  }
}

ParseResult parseShape(AsmParser &parser, Shape &shape) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square,
                                        [&] { return parseExpr(parser, shape.emplace_back()); });
}

ParseResult parseDType(AsmParser &parser, DType &dtype) {
  for (const DTypeInfo &info : kDTypes)
    if (succeeded(parser.parseOptionalKeyword(info.name))) {
      dtype = info.dtype;
      return success();
    }
  return parser.emitError(parser.getCurrentLocation(), "expected an element type, such as f32");
}

/// Reads an attribute of the form `<value>`.
template <typename Attr, typename T>
mlir::Attribute parseWrapped(AsmParser &parser, ParseResult (*parse)(AsmParser &, T &)) {
  T value{};
  if (parser.parseLess() || parse(parser, value) || parser.parseGreater())
    return {};
  return Attr::get(parser.getContext(), value);
}

} // namespace

void PlaitDialect::initialize() {
  addTypes<TensorType>();
  addAttributes<ExprAttr, ShapeAttr, DTypeAttr>();
  addOperations<
#define GET_OP_LIST
#include "ir/Ops.cpp.inc"
      >();
}

Operation *PlaitDialect::materializeConstant(mlir::OpBuilder &builder, mlir::Attribute value,
                                             mlir::Type, mlir::Location loc) {
  return ConstantOp::create(builder, loc, cast<mlir::DenseIntOrFPElementsAttr>(value));
}

mlir::Type TensorType::parse(AsmParser &parser) {
  Shape shape;
  DType dtype{};
  if (parser.parseLess() || parseShape(parser, shape) || parser.parseComma() ||
      parseDType(parser, dtype) || parser.parseGreater())
    return {};
  if (llvm::any_of(shape, [](const Expr &size) { return provablyLess(size, 0); })) {
    parser.emitError(parser.getNameLoc(), "a size is negative");
    return {};
  }
  return get(parser.getContext(), shape, dtype);
}

void TensorType::print(mlir::AsmPrinter &printer) const {
  printer << fmt::format("<[{}], {}>", fmt::join(getShape(), ", "), getDType());
}

std::optional<std::vector<int64_t>> TensorType::getStaticShape() const {
  std::vector<int64_t> sizes;
  for (const Expr &size : getShape()) {
    if (!size.constant())
      return std::nullopt;
    sizes.push_back(size.constantTerm());
  }
  return sizes;
}

mlir::Attribute ExprAttr::parse(AsmParser &parser, mlir::Type) {
  return parseWrapped<ExprAttr>(parser, parseExpr);
}

void ExprAttr::print(mlir::AsmPrinter &printer) const {
  printer << fmt::format("<{}>", getValue());
}

mlir::Attribute ShapeAttr::parse(AsmParser &parser, mlir::Type) {
  return parseWrapped<ShapeAttr>(parser, parseShape);
}

void ShapeAttr::print(mlir::AsmPrinter &printer) const {
  printer << fmt::format("<[{}]>", fmt::join(getValue(), ", "));
}

mlir::Attribute DTypeAttr::parse(AsmParser &parser, mlir::Type) {
  return parseWrapped<DTypeAttr>(parser, parseDType);
}

void DTypeAttr::print(mlir::AsmPrinter &printer) const {
  printer << fmt::format("<{}>", getValue());
}

mlir::Type toBuiltinType(mlir::MLIRContext *context, DType dtype) {
  mlir::Builder builder(context);
  switch (dtype) {
  case DType::Bool:
    return builder.getI1Type();
  case DType::F16:
    return builder.getF16Type();
  case DType::BF16:
    return builder.getBF16Type();
  case DType::F32:
    return builder.getF32Type();
  case DType::F64:
    return builder.getF64Type();
  default:
    unsigned bits = 8 * bytesOf(dtype);
    return isSigned(dtype) ? builder.getIntegerType(bits) : builder.getIntegerType(bits, false);
  }
}

std::optional<DType> fromBuiltinType(mlir::Type type) {
  for (const DTypeInfo &info : kDTypes)
    if (toBuiltinType(type.getContext(), info.dtype) == type)
      return info.dtype;
  return std::nullopt;
}

std::vector<int64_t> inverted(ArrayRef<int64_t> order) {
  std::vector<int64_t> inverse(order.size());
  for (auto [position, axis] : llvm::enumerate(order))
    inverse[axis] = static_cast<int64_t>(position);
  return inverse;
}

} // namespace plait
