#include "ir/Control.h"
#include "ir/Program.h"
#include "passes/DeadCode.h"
#include "passes/Passes.h"
#include "passes/WeightTracker.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/StringSet.h"

#include <fmt/format.h>

namespace plait {
namespace {

using mlir::func::FuncOp;

/// A result may be this many times the size of its sources, as weights dequantized from i8 are.
constexpr int64_t kLargestGrowth = 4;
/// A result of this size is worth storing whatever it is made from.
constexpr int64_t kSmallBytes = int64_t{1} << 20;

/// What a value that is the same in every run is made from.
struct Origin {
  int64_t bytes = 0;     ///< Of its sources, but no more than its own.
  bool stored = false;   ///< Has weights or costly work behind it, not just iotas and splats.
  bool indexed = false;  ///< Has an iota behind it.
  bool compared = false; ///< Has a comparison behind it.
  bool expands = false;  ///< Only views and pointwise ops lead to it from a `materialize`.

  /// A splat or a mask, which a kernel computes faster than it could load it.
  bool isCheap() const { return !stored && (!indexed || compared); }
};

using Origins = llvm::DenseMap<Value, Origin>;

int64_t staticBytes(Value value) { return typeOf(value).getBytes().constantTerm(); }

bool needsStorage(Operation *op) {
  if (auto literal = dyn_cast<ConstantOp>(op))
    return !literal.getValue().isSplat();
  return op->hasTrait<Costly>() || !(op->hasTrait<Pointwise>() || op->hasTrait<View>());
}

Origins findOrigins(FuncOp function) {
  Origins origins;
  WeightTracker tracker;
  for (Operation &op : function.front()) {
    tracker.visit(&op);
    if (op.getNumResults() == 0 || !tracker.isWeights(op.getResult(0)))
      continue;
    Origin all{
        .stored = needsStorage(&op), .indexed = isa<IotaOp>(op), .compared = isa<CompareOp>(op)};
    for (Value operand : op.getOperands()) {
      Origin origin = origins.at(operand);
      all = {all.bytes + origin.bytes, all.stored || origin.stored, all.indexed || origin.indexed,
             all.compared || origin.compared, all.expands || origin.expands};
    }
    all.expands = isa<MaterializeOp>(op) ||
                  (all.expands && (op.hasTrait<View>() || op.hasTrait<Pointwise>()));
    for (Value result : op.getResults()) {
      Origin &origin = origins[result] = all;
      if (op.getNumOperands() == 0 || origin.bytes > staticBytes(result))
        origin.bytes = staticBytes(result);
    }
  }
  return origins;
}

/// Such a cast costs a kernel less than reading twice the bytes would.
bool widensHalves(Operation *op) {
  return isa<CastOp>(op) && isHalf(dtypeOf(op->getOperand(0))) &&
         dtypeOf(op->getResult(0)) == DType::F32;
}

bool isWorthHoisting(mlir::OpResult value, const Origins &origins) {
  auto found = origins.find(value);
  Operation *op = value.getOwner();
  if (found == origins.end() || op->getNumOperands() == 0)
    return false;
  if (isa<MaterializeOp>(op))
    return true;
  if (found->second.isCheap() || found->second.expands || widensHalves(op))
    return false;
  bool grows = staticBytes(value) > kLargestGrowth * found->second.bytes;
  if (op->hasTrait<View>())
    return isa<PermuteOp>(op) && !grows;
  return !grows || staticBytes(value) <= kSmallBytes;
}

/// The last values worth hoisting on each path to a result, in program order.
SmallVector<Value> chooseValues(FuncOp function) {
  Origins origins = findOrigins(function);
  llvm::DenseSet<Value> needed(llvm::from_range, function.front().getTerminator()->getOperands());
  SmallVector<Value> chosen;
  for (Operation &op : llvm::reverse(function.front()))
    for (mlir::OpResult result : llvm::reverse(op.getResults())) {
      if (!needed.contains(result))
        continue;
      if (isWorthHoisting(result, origins))
        chosen.push_back(result);
      else
        needed.insert_range(op.getOperands());
    }
  std::ranges::reverse(chosen);
  return chosen;
}

/// Copies the ops that compute `values` to the builder, and returns the copies of those.
SmallVector<Value> copyComputation(FuncOp function, ArrayRef<Value> values,
                                   mlir::OpBuilder &builder) {
  mlir::IRMapping copies;
  auto isCopied = [&](Value value) { return copies.contains(value); };
  for (Operation &op : function.front())
    if (op.getNumResults() > 0 && llvm::all_of(op.getOperands(), isCopied))
      builder.clone(op, copies);
  return llvm::map_to_vector(values, [&](Value value) {
    auto materialize = value.getDefiningOp<MaterializeOp>();
    return copies.lookup(materialize ? Value(materialize.getInput()) : value);
  });
}

/// Gives keys that no parameter of a module has.
class FreshKeys {
public:
  explicit FreshKeys(mlir::ModuleOp module) {
    module.walk([&](ParameterOp parameter) { taken.insert(parameter.getKey()); });
  }

  std::string next() {
    while (true)
      if (std::string key = fmt::format("prepared.{}", number++); !taken.contains(key))
        return key;
  }

private:
  llvm::StringSet<> taken;
  int number = 0;
};

} // namespace

void hoistWeights(FuncOp main, const Target &) {
  auto module = main->getParentOfType<mlir::ModuleOp>();
  if (main.getName() != "main" || module.lookupSymbol("prepare"))
    return;
  mlir::OpBuilder builder(main.getContext());
  builder.setInsertionPointAfter(main);
  auto prepare = FuncOp::create(builder, main.getLoc(), "prepare", builder.getFunctionType({}, {}));
  builder.setInsertionPointToStart(prepare.addEntryBlock());

  FreshKeys keys(module);
  SmallVector<Value> results;
  SmallVector<mlir::DictionaryAttr> names;
  for (FuncOp function : functionsFrom(main)) {
    SmallVector<Value> values = chooseValues(function);
    if (values.empty())
      continue;
    llvm::append_range(results, copyComputation(function, values, builder));
    for (Value value : values) {
      std::string key = keys.next();
      names.push_back(
          builder.getDictionaryAttr(builder.getNamedAttr(kNameAttr, builder.getStringAttr(key))));
      mlir::OpBuilder inPlace(value.getDefiningOp());
      value.replaceAllUsesWith(
          ParameterOp::create(inPlace, value.getLoc(), key, shapeOf(value), dtypeOf(value)));
    }
    eraseDeadOps(function);
  }
  if (results.empty())
    return prepare.erase();
  auto end = mlir::func::ReturnOp::create(builder, main.getLoc(), results);
  prepare.setType(builder.getFunctionType({}, end.getOperandTypes()));
  prepare.setAllResultAttrs(names);
  eraseDeadOps(prepare);
}

} // namespace plait
