// What the host code makes sure of before it lets kernels use a size.
#include "codegen/Frame.h"
#include "ir/Arena.h"
#include "ir/LateSizes.h"
#include "ir/Program.h"

#include <fmt/format.h>

namespace plait {
namespace {

using mlir::func::FuncOp;

/// About what `size` is, in arithmetic that cannot wrap around.
Val approximate(Code &code, const Expr &size) {
  Val sum = code.constant(DType::F64, size.constantTerm());
  for (const Term &term : size.terms()) {
    Val product = code.constant(DType::F64, term.coefficient);
    for (const AtomRef &atom : term.factors) {
      if (atom->isLeaf()) {
        product = product * convert(code.index(Expr(atom)), DType::F64);
        continue;
      }
      Val a = approximate(code, atom->lhs), b = approximate(code, atom->rhs);
      product = product * (atom->kind == Atom::Kind::Min   ? min(a, b)
                           : atom->kind == Atom::Kind::Max ? max(a, b)
                                                           : a / max(b, 1));
    }
    sum = sum + product;
  }
  return sum;
}

} // namespace

Val checkSizes(Code &code, Operation *owner, Executable &executable) {
  auto bind = dyn_cast<BindOp>(owner);
  FuncOp function = bind ? bind->getParentOfType<FuncOp>() : cast<FuncOp>(owner);
  Val verdict = code.index(0);
  auto require = [&](Val holds, const std::string &message) {
    executable.messages.push_back(message);
    verdict = select(equal(verdict, 0) & ~holds, executable.messages.size(), verdict);
  };
  if (bind) { // The algebra would take this for granted.
    Val size = code.index(Expr::symbol(bind.getSymbol().str()));
    require((size >= 0) & (size <= Expr::kLargestSize),
            fmt::format("{}: {}", describe(bind.getLoc()), kNotASize));
  }
  Binders binders(function);
  for (RequireOp op : function.getOps<RequireOp>())
    if (binders.lastFor(op.getCondition()) == bind)
      require(code.holds(op.getCondition()),
              fmt::format("{}: {}", describe(op.getLoc()), op.getMessage().str()));

  constexpr double kMostBytes = 0x1p48;
  Expr bytes = owner->getAttrOfType<ExprAttr>(kArenaAttr).getValue();
  for (mlir::Type result : function.getResultTypes())
    if (auto type = cast<TensorType>(result); binders.lastFor(type.getShape()) == bind)
      bytes = bytes + type.getBytes();
  if (!bytes.constant() && (bind || function.isPublic()))
    require(approximate(code, bytes) < kMostBytes, "no machine has the memory for these sizes");
  return verdict;
}

} // namespace plait
