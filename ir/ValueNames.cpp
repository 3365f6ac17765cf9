#include "ir/ValueNames.h"

#include "ir/Dialect.h"
#include "ir/Program.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Path.h"

namespace plait {
namespace {

using llvm::StringRef;
using mlir::NameLoc;

/// A value's name is a NameLoc of this, the mnemonic of the op that first had it, and the name.
constexpr llvm::StringLiteral kMark = "plait.value ";

StringRef mnemonicOf(Operation *op) { return op->getName().stripDialect(); }

std::string toIdentifier(StringRef text) {
  std::string identifier = text.ltrim('/').str();
  for (char &c : identifier)
    if (!llvm::isAlnum(c) && c != '.' && c != '-')
      c = c == '/' ? '.' : '_';
  return identifier.empty() || llvm::isDigit(identifier[0]) ? "v" + identifier : identifier;
}

/// What an op would like to be called, and whether that name was made for an op of its kind.
struct Wish {
  std::string stem;
  bool isOwn = false;
};

Wish wishOf(Operation *op) {
  Wish wish;
  op->getLoc()->walk([&](mlir::Location loc) {
    auto name = dyn_cast<NameLoc>(loc);
    if (!name)
      return mlir::WalkResult::advance();
    StringRef text = name.getName();
    if (text.consume_front(kMark)) {
      wish = {toIdentifier(text.split(' ').second), text.split(' ').first == mnemonicOf(op)};
      return mlir::WalkResult::interrupt();
    }
    if (wish.stem.empty())
      wish.stem = toIdentifier(isSourceLine(text) ? llvm::sys::path::filename(text) : text);
    return mlir::WalkResult::advance();
  });
  if (auto parameter = dyn_cast<ParameterOp>(op); parameter && parameter.getKeyAttr())
    return {toIdentifier(parameter.getKey()), true};
  return wish.stem.empty() ? Wish{mnemonicOf(op).str()} : wish;
}

/// The names in one block. They may not hide those that the block around it has so far.
class Scope {
public:
  Scope(ValueNames &names, const Scope *outer) : names(names), outer(outer) {}

  void nameFunction(mlir::func::FuncOp function) {
    std::vector<std::string> inputs = inputNames(function);
    inputs.resize(function.front().getNumArguments());
    for (auto [argument, name] : llvm::zip(function.front().getArguments(), inputs))
      give(argument, toIdentifier(name));
    nameOps(function.front());
  }

private:
  void nameOps(mlir::Block &block) {
    llvm::DenseMap<Operation *, Wish> wishes;
    llvm::StringMap<Operation *> heirs; // Of a stem: the last op that owns it, or else wants it.
    for (Operation &op : block) {
      if (op.getNumResults() == 0 || op.getNumRegions() > 0)
        continue;
      const Wish &wish = wishes[&op] = wishOf(&op);
      Operation *&heir = heirs[wish.stem];
      if (!heir || wish.isOwn || !wishes[heir].isOwn)
        heir = &op;
    }
    for (Operation &op : block) {
      if (op.getNumRegions() > 0)
        nameKernel(op);
      else if (auto wish = wishes.find(&op); wish != wishes.end())
        nameResults(op, wish->second.stem, heirs[wish->second.stem] == &op);
    }
  }

  void nameResults(Operation &op, std::string name, bool isHeir) {
    if (!isHeir && name != mnemonicOf(&op))
      name += "." + mnemonicOf(&op).str();
    for (mlir::OpResult result : op.getResults())
      give(result,
           op.getNumResults() == 1 ? name : fmt::format("{}.{}", name, result.getResultNumber()));
  }

  /// Its arguments are named after its operands, and its results after what it yields.
  void nameKernel(Operation &kernel) {
    auto nameAt = [&](mlir::ValueRange values, size_t i) {
      return i < values.size() && names.contains(values[i]) ? names[values[i]] : "kernel";
    };
    mlir::ValueRange yielded;
    for (mlir::Block &body : kernel.getRegion(0)) {
      Scope inside(names, this);
      for (auto [i, argument] : llvm::enumerate(body.getArguments()))
        inside.give(argument, nameAt(kernel.getOperands(), i) + ".in");
      inside.nameOps(body);
      if (!body.empty())
        yielded = body.back().getOperands();
    }
    for (auto [i, result] : llvm::enumerate(kernel.getResults()))
      give(result, nameAt(yielded, i));
  }

  void give(Value value, const std::string &wanted) {
    std::string name = wanted;
    while (isTaken(name))
      name = fmt::format("{}.{}", wanted, ++repeats[wanted]);
    taken.insert(name);
    names[value] = std::move(name);
  }

  bool isTaken(StringRef name) const {
    return taken.contains(name) || (outer && outer->isTaken(name));
  }

  ValueNames &names;
  const Scope *outer;
  llvm::StringSet<> taken;
  llvm::StringMap<int> repeats;
};

} // namespace

mlir::Location withoutValueNames(mlir::Location loc) {
  if (auto fused = dyn_cast<mlir::FusedLoc>(loc))
    return mlir::FusedLoc::get(llvm::map_to_vector(fused.getLocations(), withoutValueNames),
                               fused.getMetadata(), loc.getContext());
  auto name = dyn_cast<NameLoc>(loc);
  if (!name)
    return loc;
  mlir::Location child = withoutValueNames(name.getChildLoc());
  return name.getName().strref().starts_with(kMark)
             ? child
             : mlir::Location(NameLoc::get(name.getName(), child));
}

void setValueName(Operation *op, StringRef name) {
  auto mark = mlir::StringAttr::get(op->getContext(), kMark + mnemonicOf(op) + " " + name);
  mlir::Location loc = withoutValueNames(op->getLoc());
  auto node = dyn_cast<NameLoc>(loc); // It stays outermost.
  op->setLoc(node ? NameLoc::get(node.getName(), NameLoc::get(mark, node.getChildLoc()))
                  : NameLoc::get(mark, loc));
}

ValueNames chooseValueNames(mlir::ModuleOp module) {
  ValueNames names;
  for (auto function : module.getOps<mlir::func::FuncOp>())
    if (!function.empty())
      Scope(names, nullptr).nameFunction(function);
  return names;
}

void pinValueNames(mlir::ModuleOp module) {
  for (const auto &[value, name] : chooseValueNames(module))
    if (Operation *op = value.getDefiningOp();
        op && op->getNumResults() == 1 && op->getNumRegions() == 0)
      setValueName(op, name);
}

} // namespace plait
