#include "ir/LateSizes.h"

#include "ir/Control.h"
#include "ir/Program.h"
#include "support/Error.h"
#include "support/RunNumber.h"

#include <set>

namespace plait {
namespace {

using mlir::func::FuncOp;
using Symbols = std::set<std::string>;

void checkUses(Operation *op, const Symbols &bound) {
  auto check = [&](const Expr &size) {
    size.forEachAtom([&](const AtomRef &atom) {
      if (atom->isLeaf() && !bound.contains(atom->name) &&
          !(isa<SizeOp>(op) && atom->name == kRunNumber))
        throw Error("{}: no argument has the size '{}', and nothing before binds it",
                    describe(op->getLoc()), atom->name);
    });
  };
  forEachSize(op, check);
  for (mlir::Type type : op->getResultTypes())
    if (auto tensor = dyn_cast<TensorType>(type))
      llvm::for_each(tensor.getShape(), check);
}

/// Adds a symbol that an argument or a `plait.bind` gives.
void add(Symbols &bound, const std::string &symbol) {
  if (symbol == kRunNumber || symbol.ends_with(kMemorySuffix))
    throw Error("the name '{}' is reserved, and cannot be a size's", symbol);
  bound.insert(symbol);
}

} // namespace

Binders::Binders(FuncOp function) {
  for (BindOp bind : function.getOps<BindOp>())
    bySymbol.try_emplace(bind.getSymbol(), bySymbol.size(), bind);
}

BindOp Binders::lastFor(ArrayRef<Expr> sizes) const {
  std::pair<size_t, BindOp> last;
  for (const Expr &size : bySymbol.empty() ? ArrayRef<Expr>() : sizes)
    size.forEachAtom([&](const AtomRef &atom) {
      if (auto found = bySymbol.find(atom->name);
          atom->isLeaf() && found != bySymbol.end() && found->second.first >= last.first)
        last = found->second;
    });
  return last.second;
}

void forEachSize(Operation *op, llvm::function_ref<void(const Expr &)> visit) {
  op->getAttrDictionary().walk([&](ExprAttr size) { visit(size.getValue()); },
                               [&](ShapeAttr shape) { llvm::for_each(shape.getValue(), visit); });
}

void checkSymbols(FuncOp main) {
  llvm::DenseMap<FuncOp, Symbols> atEntry; // What every caller has bound.
  Symbols &first = atEntry[main];
  Binders ofMain(main);
  for (Value argument : main.getArguments())
    for (const Expr &size : shapeOf(argument)) {
      if (const Atom *atom = size.asAtom(); atom && atom->isLeaf())
        add(first, atom->name);
      else if (!size.constant())
        throw Error("the size {} of an argument is neither a number nor a symbol", size);
    }

  mlir::SymbolTableCollection tables;
  std::vector<FuncOp> functions = functionsFrom(main);
  for (FuncOp function : llvm::reverse(functions)) {
    Symbols bound = atEntry[function];
    for (Operation &op : function.front()) {
      if (auto bind = dyn_cast<BindOp>(op)) {
        std::string symbol = bind.getSymbol().str();
        if (bound.contains(symbol) || (function != main && ofMain.lastFor(Expr::symbol(symbol))))
          throw Error("{}: the size '{}' is bound twice", describe(op.getLoc()), symbol);
        add(bound, symbol);
        bound.insert(memoryOf(bind.getSymbol()).asAtom()->name);
      }
      op.walk([&](Operation *inner) { checkUses(inner, bound); });
      for (FuncOp callee : calleesOf(&op, tables))
        std::erase_if(atEntry.try_emplace(callee, bound).first->second,
                      [&](const std::string &symbol) { return !bound.contains(symbol); });
    }
  }
}

} // namespace plait
