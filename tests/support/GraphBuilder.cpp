#include "tests/support/GraphBuilder.h"

#include "ir/Literals.h"
#include "ir/reference/Elements.h"
#include "tests/support/Programs.h"

#include <cmath>

namespace plait::test {
namespace {

constexpr int64_t kSizes[] = {1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 13, 15, 16, 17, 32, 33, 67, 130};
constexpr int64_t kLargestRank = 5;

bool broadcastsTo(const Shape &from, const Shape &to) {
  auto grows = [](const Expr &a, const Expr &b) { return a == 1 || a == b; };
  return from.empty() || std::ranges::equal(from, to, grows);
}

} // namespace

GraphBuilder::GraphBuilder(uint64_t seed, const GraphOptions &options)
    : random(seed), builder(graph.program.module->getLoc(), graph.program.context.get()),
      options(options) {
  graph.seed = seed;
  builder.setInsertionPointToStart(graph.program.module->getBody());
  function = mlir::func::FuncOp::create(builder, "main", builder.getFunctionType({}, {}));
  builder.setInsertionPointToStart(function.addEntryBlock());
  for (int64_t i = random.pick({0, 0, 1, 2, 3}); i > 0; --i) {
    int64_t size = random.oneIn(12) ? 0 : random.pick(ArrayRef(kSizes).drop_back(2));
    std::string name = fmt::format("n{}", i);
    graph.symbols[name] = size;
    input({Expr::symbol(name)},
          randomTensor(options.onlyDoubles ? DType::F64 : DType::F32, {size}, random));
  }
}

Value GraphBuilder::record(Value value, Sample sample) {
  samples.try_emplace(value, std::move(sample));
  return values.emplace_back(value);
}

Value GraphBuilder::adopt(Operation *op) {
  auto fits = [&](Value value) {
    return valueOf(typeOf(value).getCount()) <= 4 * options.elements &&
           typeOf(value).getRank() <= kLargestRank + 1;
  };
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value v) { return samples.at(v); });
  std::optional<std::vector<Sample>> results;
  if (llvm::all_of(op->getResults(), fits))
    results = sampleResults(op, operands, graph.symbols, options.precision, random);
  if (!results) {
    op->erase();
    throw Refused();
  }
  for (auto [value, sample] : llvm::zip(op->getResults(), *results))
    record(value, sample);
  return op->getResult(0);
}

DType GraphBuilder::randomDType() {
  DType dtype = random.oneIn(2) ? randomFloatDType() : random.pick(kDTypes).dtype;
  return options.onlyDoubles && isFloat(dtype) ? DType::F64 : dtype;
}

DType GraphBuilder::randomFloatDType() {
  if (options.onlyDoubles)
    return DType::F64;
  return random.oneIn(3) ? random.pick({DType::F16, DType::BF16, DType::F64}) : DType::F32;
}

Expr GraphBuilder::randomSize(int64_t limit) {
  for (const auto &[name, size] : graph.symbols)
    if (size <= limit && random.oneIn(5))
      return Expr::symbol(name);
  if (random.oneIn(100))
    return 0;
  auto fits = [&](int64_t size) { return size <= std::max<int64_t>(limit, 1); };
  return random.pick(ArrayRef(kSizes).take_while(fits));
}

Shape GraphBuilder::randomShape(int64_t rank) {
  Shape shape;
  for (int64_t room = options.elements; std::ssize(shape) < rank;)
    room /= std::max<int64_t>(valueOf(shape.emplace_back(randomSize(room))), 1);
  random.shuffle(shape);
  return shape;
}

std::vector<int64_t> GraphBuilder::sizesOf(const Shape &shape) const {
  if (valueOf(product(shape)) > 16 * options.elements)
    throw Refused();
  return evaluate(shape, graph.symbols);
}

Tensor GraphBuilder::randomElements(const Shape &shape, DType dtype) {
  Tensor tensor = randomTensor(dtype, sizesOf(shape), random);
  if (dtype == DType::Bool || !random.oneIn(isFloat(dtype) ? 10 : 3))
    return tensor;
  if (isInteger(dtype) && random.oneIn(2)) {
    for (std::byte &byte : tensor.bytes())
      byte = static_cast<std::byte>(random.bits());
    return tensor;
  }
  std::vector<double> numbers = reference::read<double>(tensor);
  for (double &number : numbers) // As integers, the infinities are the ends of the range.
    if (random.oneIn(8))
      number = random.pick<double>({0.0, -0.0, 1.0, -1.0, 2.5, INFINITY, -INFINITY, NAN});
  return reference::write(dtype, tensor.sizes(), numbers);
}

Value GraphBuilder::input(const Shape &shape, const Tensor &data) {
  graph.inputs.push_back(data);
  auto type = TensorType::get(builder.getContext(), shape, data.dtype());
  return record(function.front().addArgument(type, builder.getLoc()), {data});
}

Value GraphBuilder::source(const Shape &shape, const Tensor &data) {
  Shape fixed(data.sizes().begin(), data.sizes().end());
  auto isPlain = [](const Expr &size) {
    return size.constant() || (size.asAtom() && size.asAtom()->isLeaf());
  };
  if (!llvm::all_of(shape, isPlain))
    return add<SliceOp>(source(fixed, data), Shape(shape.size()), shape,
                        std::vector<int64_t>(shape.size(), 1));
  if (shape != fixed || random.oneIn(2))
    return input(shape, data);
  if (data.count() <= kLargestLiteral && random.oneIn(2))
    return record(createLiteral(builder, builder.getLoc(), data), {data});
  std::string key = fmt::format("w{}", graph.program.parameters.size());
  graph.program.parameters.emplace(key, data);
  return record(ParameterOp::create(builder, key, shape, data.dtype()), {data});
}

Value GraphBuilder::pick(int64_t leastRank) {
  auto suits = [&](Value value) { return typeOf(value).getRank() >= leastRank; };
  auto suitable = llvm::filter_to_vector(values, suits);
  if (values.size() <= graph.symbols.size() || suitable.empty() || random.oneIn(12)) {
    Shape shape = randomShape(random.between(leastRank, random.pick({int64_t{3}, kLargestRank})));
    return source(shape, randomElements(shape, randomDType()));
  }
  return random.pick(ArrayRef(suitable).take_back(random.pick({1, 1, 1, 4, 100})));
}

Value GraphBuilder::pickFloats(int64_t leastRank) {
  Value value = pick(leastRank);
  return isFloat(dtypeOf(value)) ? value : add<CastOp>(value, randomFloatDType());
}

Value GraphBuilder::reuse(const Shape &shape, DType dtype) {
  bool mayBroadcast = random.oneIn(2), mayCast = random.oneIn(3);
  auto suitable = llvm::filter_to_vector(values, [&](Value value) {
    return (mayBroadcast ? broadcastsTo(shapeOf(value), shape) : shapeOf(value) == shape) &&
           (dtypeOf(value) == dtype || (mayCast && samples.at(value).noise == 0));
  });
  if (suitable.empty())
    return {};
  Value value = random.pick(suitable);
  if (dtypeOf(value) != dtype)
    value = add<CastOp>(value, dtype);
  return shapeOf(value) == shape ? value : add<BroadcastOp>(value, shape);
}

Value GraphBuilder::valueOfType(const Shape &shape, DType dtype) {
  if (Value old = random.oneIn(2) ? reuse(shape, dtype) : Value())
    return old;
  if (random.oneIn(8))
    return splat(shape, dtype,
                 dtype == DType::Bool ? random.pick({0, 1}) : random.pick({0, 1, 2, 3}));
  if (shape.size() > 1 && random.oneIn(5)) {
    auto order = llvm::to_vector(llvm::seq<int64_t>(std::ssize(shape)));
    random.shuffle(order);
    return add<PermuteOp>(valueOfType(permuted(shape, inverted(order)), dtype), order);
  }
  Shape small = shape;
  if (random.oneIn(3))
    for (Expr &size : small)
      size = random.oneIn(2) ? 1 : size;
  Value value = source(small, randomElements(small, dtype));
  return small == shape ? value : add<BroadcastOp>(value, shape);
}

Value GraphBuilder::indices(const Shape &shape, int64_t size) {
  Tensor data(DType::I64, sizesOf(shape));
  if (size == 0 && data.count() > 0)
    throw Refused();
  if (size > 0 && random.oneIn(3)) {
    Value any = valueOfType(shape, DType::I64);
    return add<RemOp>(any, splat(shape, DType::I64, static_cast<double>(size)));
  }
  for (int64_t &index : data.as<int64_t>())
    index = random.between(-size, size - 1);
  return source(shape, data);
}

Value GraphBuilder::splat(const Shape &shape, DType dtype, double number) {
  Tensor data = reference::write(dtype, {}, std::vector{number});
  Value scalar = record(createLiteral(builder, builder.getLoc(), data), {data});
  return shape.empty() ? scalar : add<BroadcastOp>(scalar, shape);
}

RandomGraph GraphBuilder::finish() && {
  SmallVector<Value> outputs;
  for (Value value : values)
    if (value.use_empty() && value.getDefiningOp() ? !random.oneIn(8) : random.oneIn(16))
      outputs.push_back(value);
  if (outputs.empty() || random.oneIn(8))
    outputs.push_back(pick());
  random.shuffle(outputs);
  for (Value output : outputs)
    graph.outputs.push_back(samples.at(output));
  mlir::func::ReturnOp::create(builder, outputs);
  function.setType(builder.getFunctionType(function.front().getArgumentTypes(),
                                           mlir::ValueRange(outputs).getTypes()));
  return std::move(graph);
}

} // namespace plait::test
