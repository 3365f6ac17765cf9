// A diagnostic has a location, which many ops may share, and a message. This finds the op itself,
// and the part of it that is wrong.
#include "ir/Dialect.h"
#include "ir/Malformed.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Verifier.h"
#include "llvm/Support/Regex.h"

#include <fmt/ranges.h>

namespace plait {
namespace {

using Part = Flaw::Part;

std::string show(mlir::TypeRange types) {
  std::vector<std::string> texts;
  for (mlir::Type type : types) {
    auto tensor = dyn_cast<TensorType>(type);
    if (tensor)
      texts.push_back(fmt::format("{}{}", tensor.getDType(), tensor.getShape()));
    else
      llvm::raw_string_ostream(texts.emplace_back()) << type;
  }
  return texts.empty() ? "nothing" : fmt::to_string(fmt::join(texts, ", "));
}

/// The first error that `check` reports, if it fails.
std::optional<std::string> complaintOf(Operation *op, auto check) {
  std::string message;
  mlir::ScopedDiagnosticHandler handler(op->getContext(), [&](mlir::Diagnostic &diagnostic) {
    if (message.empty())
      message = diagnostic.str();
  });
  return failed(check()) ? std::optional(message) : std::nullopt;
}

std::optional<Flaw> findMisplacedOperand(Operation *op) {
  for (mlir::OpOperand &use : op->getOpOperands()) {
    Operation *source = use.get() ? use.get().getDefiningOp() : nullptr;
    const char *trouble = !use.get()                                     ? "is missing"
                          : use.get().getParentBlock() != op->getBlock() ? "is not in its block"
                          : source && !source->isBeforeInBlock(op) ? "is used before it is defined"
                                                                   : nullptr;
    if (trouble)
      return Flaw{op,
                  fmt::format("operand #{} of '{}' {}", use.getOperandNumber(),
                              op->getName().getStringRef().str(), trouble),
                  Part::Operand, use.getOperandNumber()};
  }
  return std::nullopt;
}

/// The types that the operands of `op` should have, where that follows from the rest of it.
SmallVector<mlir::Type> expectedOperands(Operation *op) {
  SmallVector<mlir::Type> types(op->getOperandTypes());
  if (auto function = dyn_cast<mlir::func::FuncOp>(op->getParentOp());
      function && isa<mlir::func::ReturnOp>(op))
    return llvm::to_vector(function.getResultTypes());
  if (op->getNumResults() != 1 || !llvm::all_of(types, llvm::IsaPred<TensorType>))
    return types;
  if (mlir::Type result = op->getResult(0).getType();
      op->hasTrait<mlir::OpTrait::SameOperandsAndResultType>() && llvm::is_contained(types, result))
    return SmallVector<mlir::Type>(types.size(), result);
  if (op->hasTrait<Pointwise>() && types.size() >= 2)
    types.back() = types.end()[-2];
  if (isa<MatmulOp>(op) && types.size() == 2) {
    TensorType lhs = typeOf(op->getOperand(0)), rhs = typeOf(op->getOperand(1));
    if (Shape shape = lhs.getShape(); lhs.getRank() >= 2 && rhs.getRank() >= 1) {
      shape.end()[-2] = std::exchange(shape.back(), rhs.getSize(-1));
      types[1] = lhs.withShape(shape);
    }
  }
  return types;
}

bool blameOperand(Flaw &flaw) {
  mlir::TypeRange actual = flaw.op->getOperandTypes();
  SmallVector<llvm::StringRef> found;
  if (llvm::Regex("operand #([0-9]+) must be (.*), but got").match(flaw.message, &found) &&
      !found[1].getAsInteger(10, flaw.operand) && flaw.operand < actual.size()) {
    flaw.expected = found[2];
  } else {
    SmallVector<mlir::Type> expected = expectedOperands(flaw.op);
    auto [wanted, had] =
        std::mismatch(expected.begin(), expected.end(), actual.begin(), actual.end());
    if (wanted == expected.end() || had == actual.end())
      return false;
    flaw.operand = wanted - expected.begin();
    flaw.expected = show(*wanted);
  }
  flaw.part = Part::Operand;
  flaw.actual = show(actual[flaw.operand]);
  return true;
}

void blameTheRest(Flaw &flaw) {
  Operation *op = flaw.op;
  auto inferred = dyn_cast<mlir::InferTypeOpInterface>(op);
  if (!inferred)
    return;
  SmallVector<mlir::Type> types;
  if (complaintOf(op, [&] {
        return inferred.inferReturnTypes(op->getContext(), op->getLoc(), op->getOperands(),
                                         op->getRawDictionaryAttrs(), op->getPropertiesStorage(),
                                         op->getRegions(), types);
      })) {
    flaw.part = op->getNumOperands() > 1 ? Part::Operands : Part::Attributes;
    flaw.actual = op->getNumOperands() > 0 ? show(op->getOperandTypes()) : "";
  } else if (!llvm::equal(types, op->getResultTypes())) {
    flaw = {op,
            fmt::format("'{}' has the wrong result type", op->getName().getStringRef().str()),
            Part::ResultTypes,
            0,
            show(types),
            show(op->getResultTypes())};
  }
}

std::optional<Flaw> findFlawIn(Operation *op, mlir::SymbolTableCollection &tables) {
  if (std::optional<Flaw> flaw = findMisplacedOperand(op))
    return flaw;
  std::optional<std::string> message = complaintOf(op, [&] {
    auto caller = dyn_cast<mlir::SymbolUserOpInterface>(op);
    return mlir::success(succeeded(mlir::verify(op, /*verifyRecursively=*/false)) &&
                         (!caller || succeeded(caller.verifySymbolUses(tables))));
  });
  if (!message)
    return std::nullopt;
  Flaw flaw{op, *message};
  if (!blameOperand(flaw))
    blameTheRest(flaw);
  return flaw;
}

} // namespace

std::optional<Flaw> findFlaw(mlir::ModuleOp module) {
  std::optional<std::string> message = complaintOf(module, [&] { return mlir::verify(module); });
  if (!message)
    return std::nullopt;
  std::optional<Flaw> flaw;
  mlir::SymbolTableCollection tables;
  // A table of symbols cannot be made if two of them are the same.
  if (!llvm::StringRef(*message).starts_with("redefinition"))
    module.walk([&](Operation *op) {
      flaw = findFlawIn(op, tables);
      return flaw ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
    });
  return flaw.value_or(Flaw{module, *message});
}

} // namespace plait
