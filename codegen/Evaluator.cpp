#include "codegen/Evaluator.h"

#include "codegen/Pointwise.h"
#include "ir/Ties.h"
#include "runtime/Abi.h"

namespace plait {
namespace {

/// A product that nothing else needs the rounded value of.
MulOp asFusibleProduct(Value value) {
  auto product = value.getDefiningOp<MulOp>();
  bool isFusible =
      product && value.hasOneUse() && isFloat(dtypeOf(value)) && !isHalf(dtypeOf(value));
  return isFusible ? product : MulOp();
}

Val literal(Code &code, ConstantOp op) {
  mlir::DenseElementsAttr value = op.getValue();
  DType dtype = dtypeOf(op);
  llvm::APInt bits = isFloat(dtype) ? value.getSplatValue<llvm::APFloat>().bitcastToAPInt()
                                    : value.getSplatValue<llvm::APInt>();
  return bitcast({code.builder(), code.builder().getInt(bits), dtype}, dtype);
}

} // namespace

size_t countParameters(KernelOp kernel, size_t symbols) {
  return kernel.getNumOperands() + kernel.getNumResults() + 2 + symbols;
}

SmallVector<Operation *> checkedOps(KernelOp kernel) {
  return llvm::filter_to_vector(llvm::make_pointer_range(*kernel.getBody()),
                                llvm::IsaPred<GatherOp, ScatterOp>);
}

Val neutralOf(Code &code, Combiner combiner, DType dtype) {
  if (combiner == Combiner::Add || combiner == Combiner::Mul)
    return code.constant(dtype, combiner == Combiner::Mul);
  long double span = std::ldexp(1.0L, dtype == DType::Bool ? 1 : 8 * bytesOf(dtype));
  long double lowest = isFloat(dtype) ? -INFINITY : isSigned(dtype) ? -span / 2 : 0;
  long double highest = isFloat(dtype) ? INFINITY : lowest + span - 1;
  return code.constant(dtype, combiner == Combiner::Min ? highest : lowest);
}

Val combine(Combiner combiner, Val a, Val b) {
  switch (combiner) {
  case Combiner::Add:
    return a + b;
  case Combiner::Mul:
    return a * b;
  case Combiner::Min:
    return min(a, b);
  case Combiner::Max:
    return max(a, b);
  case Combiner::Replace:
    return b;
  }
  llvm_unreachable("unknown combiner");
}

Val combineLanes(Combiner combiner, Val vector) {
  assert(llvm::isPowerOf2_32(vector.lanes()));
  for (int half = vector.lanes() / 2; half > 0; half /= 2)
    vector = combine(combiner, sliceLanes(vector, 0, half), sliceLanes(vector, half, half));
  return vector;
}

Evaluator::Evaluator(Code &code, KernelOp kernel, ArrayRef<std::string> symbols,
                     Parameters parameter, int64_t alignment)
    : code(code), kernel(kernel) {
  llvm::IRBuilder<> &builder = code.builder();
  size_t next = 0;
  auto pointer = [&] { return parameter(next++, builder.getPtrTy()); };
  auto number = [&] { return Val(builder, parameter(next++, builder.getInt64Ty()), DType::I64); };
  for (Value input : kernel.getInputs())
    inputs.push_back({pointer(), dtypeOf(input), alignment, true});
  for (int64_t input : overwrittenOperands(kernel))
    inputs[input].isConstant = false;
  for (Value output : kernel.getOutputs())
    outputs.push_back({pointer(), dtypeOf(output), alignment});
  status = pointer();
  firstMessage = number();
  for (const std::string &symbol : symbols)
    code.bind(Expr::symbol(symbol), number());
}

Val Evaluator::evaluate(const Element &element) {
  if (auto found = known.find(element); found != known.end() && code.isOpen(found->second.scope))
    return found->second.value;
  Val value = compute(element);
  provide(element, value);
  return value;
}

void Evaluator::provide(const Element &element, Val value) {
  known[element] = {value, code.currentScope()};
}

void Evaluator::assume(ArrayRef<Expr> conditions) {
  for (const Expr &condition : conditions)
    assumptions.emplace_back(condition, code.currentScope());
}

Val Evaluator::compute(const Element &element) {
  const Index &index = element.index;
  // An empty tensor is only ever read by code that does not run.
  if (typeOf(element.value).getCount() == 0)
    return code.constant(dtypeOf(element.value), 0);
  if (auto argument = dyn_cast<mlir::BlockArgument>(element.value))
    return code.load(inputs[argument.getArgNumber()], element.offset());

  Operation *op = element.value.getDefiningOp();
  if (isa<MovementOp>(op))
    return pick(possibleSources(element));
  if (auto constant = dyn_cast<ConstantOp>(op))
    return literal(code, constant);
  if (isa<IotaOp, SizeOp>(op))
    return convert(code.index(*asExpr(element)), DType::I64);
  if (auto gatherOp = dyn_cast<GatherOp>(op))
    return gather(gatherOp, index);
  if (auto reduceOp = dyn_cast<ReduceOp>(op))
    return reduce(reduceOp, index);
  if (std::optional<Val> sum = fusedMultiplyAdd(op, index))
    return *sum;
  auto operands = llvm::map_to_vector(op->getOperands(),
                                      [&](Value operand) { return evaluate({operand, index}); });
  return emitPointwise(code, op, operands);
}

Val Evaluator::pick(ArrayRef<Source> sources) {
  const Source &first = sources.front();
  auto read = [&] { return evaluate({first.value, first.index}); };
  Val holds;
  for (const Expr &condition : first.conditions) {
    auto isAssumed = [&](auto &entry) {
      return code.isOpen(entry.second) && entry.first == condition;
    };
    if (llvm::none_of(assumptions, isAssumed))
      holds = holds.ir() ? holds & code.holds(condition) : code.holds(condition);
  }
  return holds.ir() ? code.choose(holds, read, [&] { return pick(sources.drop_front()); }) : read();
}

std::optional<Val> Evaluator::fusedMultiplyAdd(Operation *op, const Index &index) {
  if (!isa<AddOp, SubOp>(op))
    return std::nullopt;
  auto read = [&](Value value, bool isSubtracted) {
    Val element = evaluate({value, index});
    return isSubtracted && isa<SubOp>(op) ? -element : element;
  };
  for (int side : {0, 1})
    if (MulOp product = asFusibleProduct(op->getOperand(side))) {
      Val lhs = read(product.getLhs(), side == 1), rhs = read(product.getRhs(), false);
      return fma(lhs, rhs, read(op->getOperand(1 - side), side == 0));
    }
  return std::nullopt;
}

Val Evaluator::accumulate(Combiner combiner, Val total, const Element &element) {
  Val neutral = neutralOf(code, combiner, total.dtype());
  auto read = [&](Value value) {
    Val part = convert(evaluate({value, element.index}), total.dtype());
    return total.isVector() ? padLanes(code.onlyActive(part, neutral), total.lanes(), neutral)
                            : part;
  };
  MulOp product = asFusibleProduct(element.value);
  if (combiner != Combiner::Add || !product || dtypeOf(product) != total.dtype())
    return combine(combiner, total, read(element.value));
  Val lhs = read(product.getLhs());
  return fma(lhs, read(product.getRhs()), total);
}

Val Evaluator::reduce(ReduceOp op, const Index &index) {
  assert(isUnrolled(op) && "the emitter provides the reductions of rows");
  Shape window = permuted(shapeOf(op.getInput()), op.getAxes());
  Val total = neutralOf(code, op.getCombiner(), accumulatorOf(dtypeOf(op)));
  for (int64_t step = 0; step < product(window).constantTerm(); ++step) {
    Element element{op.getInput(), index};
    for (auto [axis, coordinate] : llvm::zip(op.getAxes(), delinearize(step, window)))
      element.index[axis] = coordinate;
    Val part = widen(evaluate(element));
    total = step == 0 ? part : combine(op.getCombiner(), total, part);
  }
  return convert(total, dtypeOf(op));
}

std::optional<Expr> Evaluator::asExpr(const Element &element) const {
  Operation *op = element.value.getDefiningOp();
  if (llvm::isa_and_present<IotaOp>(op))
    return element.index.front();
  if (auto size = llvm::dyn_cast_if_present<SizeOp>(op))
    return size.getValue();
  if (llvm::isa_and_present<MovementOp>(op))
    if (std::vector<Source> sources = possibleSources(element); sources.size() == 1)
      return asExpr({sources[0].value, sources[0].index});
  return std::nullopt;
}

Val Evaluator::gather(GatherOp op, const Index &index) {
  Index position = indexOfIndices(index, op.getAxis(), op.getIndices());
  return withCoordinates(op, op.getAxis(), op.getIndices(), position, [&](const Index &picked) {
    return evaluate({op.getInput(), indexThrough(index, op.getAxis(), op.getIndices(), picked)});
  });
}

Val Evaluator::withCoordinates(Operation *op, int64_t axis, mlir::ValueRange indices,
                               const Index &position, llvm::function_ref<Val(const Index &)> body) {
  Index picked;
  Val allValid = code.constant(DType::Bool, true);
  for (auto [tensor, size] :
       llvm::zip(indices, ArrayRef(shapeOf(op->getOperand(0))).drop_front(axis))) {
    // An iota needs no check, and keeps the access regular.
    if (auto exact = asExpr({tensor, position});
        exact && provablyAtMost(0, *exact) && provablyLess(*exact, size)) {
      picked.push_back(*exact);
      continue;
    }
    Val given = evaluate({tensor, position}), limit = convert(code.index(size), DType::I64);
    Val wrapped = select(given < 0, given + limit, given);
    Val isValid = convert(wrapped, DType::U64) < convert(limit, DType::U64);
    report(op, ~isValid, given, size);
    allValid = isValid & allValid;
    picked.push_back(code.name(wrapped, size));
  }
  return code.choose(
      allValid, [&] { return body(picked); },
      [&] { return code.constant(dtypeOf(op->getResult(0)), 0); });
}

void Evaluator::report(Operation *op, Val isBad, Val index, const Expr &size) {
  llvm::IRBuilder<> &builder = code.builder();
  code.when(isBad, [&] {
    if (index.isVector()) { // Any bad lane will do. With a size of 0, so will the fill.
      Val bad = code.onlyActive(index, 0);
      Val lowest = bad.with(builder.CreateIntMinReduce(bad.ir(), true));
      Val highest = bad.with(builder.CreateIntMaxReduce(bad.ir(), true));
      index = select(lowest < 0, lowest, highest);
    }
    SmallVector<Operation *> ops = checkedOps(kernel);
    Val message = firstMessage + (llvm::find(ops, op) - ops.begin() + 1);
    llvm::Value *swap = builder.CreateAtomicCmpXchg(status, builder.getInt64(0), message.ir(), {},
                                                    llvm::AtomicOrdering::Monotonic,
                                                    llvm::AtomicOrdering::Monotonic);
    code.when({builder, builder.CreateExtractValue(swap, 1), DType::Bool}, [&] {
      Buffer words{status, DType::I64};
      code.store(words, offsetof(abi::Status, index) / 8, index);
      code.store(words, offsetof(abi::Status, size) / 8, convert(code.index(size), DType::I64));
    });
  });
}

std::optional<Evaluator::Place> Evaluator::locate(Element element) const {
  while (Operation *op = element.value.getDefiningOp()) {
    if (!isa<MovementOp>(op))
      return std::nullopt;
    std::vector<Source> sources = possibleSources(element);
    if (sources.size() != 1)
      return std::nullopt;
    element = {sources[0].value, sources[0].index};
  }
  return Place{inputs[cast<mlir::BlockArgument>(element.value).getArgNumber()], element.offset(),
               typeOf(element.value).getCount()};
}

bool Evaluator::mayOverwrite() const { return !overwrittenOperands(kernel).empty(); }

void Evaluator::storeOutputs(const KernelPlan &plan,
                             llvm::function_ref<bool(const Element &)> isWanted) {
  auto wanted = llvm::filter_to_vector(llvm::seq(outputs.size()), [&](size_t result) {
    return !isWanted || isWanted(plan.outputs[result]);
  });
  if (mayOverwrite()) // Every load has to come before the first store.
    for (size_t result : wanted)
      evaluate(plan.outputs[result]);
  for (size_t result : wanted)
    code.store(outputs[result], plan.outputs[result].offset(), evaluate(plan.outputs[result]));
}

} // namespace plait
