// The steps that random graphs are made of.
#include "tests/support/RandomGraph.h"

#include "support/Error.h"
#include "tests/support/GraphBuilder.h"
#include "tests/support/Programs.h"
#include "tests/support/RandomControl.h"

#include <cmath>
#include <cstdlib>
#include <fmt/ranges.h>

namespace plait::test {
namespace {

using Ints = std::vector<int64_t>;

int64_t randomAxis(GraphBuilder &g, Value x) {
  return g.random.between(0, typeOf(x).getRank() - 1);
}

/// One or more ascending axes, with a leaning toward the last.
Ints randomAxes(GraphBuilder &g, Value x) {
  Ints axes;
  for (int64_t axis = 0; axis < typeOf(x).getRank(); ++axis)
    if (g.random.oneIn(3) || (axes.empty() && axis == typeOf(x).getRank() - 1))
      axes.push_back(axis);
  return axes;
}

Ints randomInts(GraphBuilder &g, size_t count, std::initializer_list<int64_t> choices) {
  Ints ints(count);
  std::ranges::generate(ints, [&] { return g.random.pick(choices); });
  return ints;
}

Shape randomPadding(GraphBuilder &g, size_t count) {
  Shape amounts(count);
  std::ranges::generate(amounts, [&] { return g.random.oneIn(2) ? 0 : g.randomSize(3); });
  return amounts;
}

Combiner randomCombiner(GraphBuilder &g, Value x) {
  using enum Combiner;
  return dtypeOf(x) == DType::Bool ? g.random.pick({Min, Max})
                                   : g.random.pick({Add, Add, Add, Mul, Min, Max});
}

Value like(GraphBuilder &g, Value x) { return g.valueOfType(shapeOf(x), dtypeOf(x)); }

/// The ops that take one type and no attribute, and that accept the type of `x`.
std::vector<mlir::OperationName> uniformOpsFor(Value x) {
  mlir::ScopedDiagnosticHandler silence(x.getContext(), [](mlir::Diagnostic &) {});
  std::vector<mlir::OperationName> names;
  for (mlir::RegisteredOperationName name : x.getContext()->getRegisteredOperations()) {
    if (!name.hasTrait<mlir::OpTrait::SameOperandsAndResultType>())
      continue;
    SmallVector<Value> operands(name.hasTrait<mlir::OpTrait::OneOperand>() ? 1 : 2, x);
    mlir::OwningOpRef<Operation *> trial =
        Operation::create({x.getLoc(), name, operands, x.getType()});
    if (succeeded(name.verifyInvariants(*trial)))
      names.push_back(name);
  }
  return names;
}

void addUniform(GraphBuilder &g) {
  Value x = g.pick();
  mlir::OperationName name = g.random.pick(uniformOpsFor(x));
  SmallVector<Value> operands{x};
  if (!name.hasTrait<mlir::OpTrait::OneOperand>())
    operands.push_back(like(g, x));
  g.random.shuffle(operands);
  g.adopt(g.builder.create({x.getLoc(), name, operands, x.getType()}));
}

void addArithmetic(GraphBuilder &g) {
  Value x = g.pickFloats(), y = like(g, x);
  g.random.oneIn(2) ? g.add<AddOp>(x, y) : g.add<MulOp>(y, x);
}

void addCompare(GraphBuilder &g) {
  using enum Predicate;
  Value x = g.pick();
  g.add<CompareOp>(g.random.pick({Eq, Ne, Lt, Le}), x, like(g, x));
}

void addSelect(GraphBuilder &g) {
  Value x = g.pick();
  g.add<SelectOp>(g.valueOfType(shapeOf(x), DType::Bool), x, like(g, x));
}

void addCast(GraphBuilder &g) { g.add<CastOp>(g.pick(), g.randomDType()); }

/// Of integers, since the bits of a NaN, and of the smaller of two zeros, are left open.
void addBits(GraphBuilder &g) {
  Value x = g.add<CastOp>(g.pick(), DType::I32);
  g.random.oneIn(2) ? g.add<BitcastOp>(x, DType::U32)
                    : g.add<NibbleOp>(x, g.valueOfType(shapeOf(x), DType::I64));
}

void addPositions(GraphBuilder &g) {
  Value x = g.pick(1);
  int64_t axis = randomAxis(g, x);
  Expr size = shapeOf(x)[axis];
  Shape line(shapeOf(x).size(), 1);
  line[axis] = size;
  Value positions = g.add<BroadcastOp>(g.add<ReshapeOp>(g.add<IotaOp>(size), line), shapeOf(x));
  Value middle = g.add<BroadcastOp>(g.add<SizeOp>(floorDiv(size, 2)), shapeOf(x));
  g.add<SelectOp>(g.add<CompareOp>(Predicate::Lt, positions, middle), x, like(g, x));
}

void addRequire(GraphBuilder &g) {
  Expr count = typeOf(g.pick()).getCount();
  RequireOp::create(g.builder, count - g.random.between(0, g.valueOf(count)), "too few elements");
}

/// Takes the sizes apart into factors, may shuffle those, and groups them anew.
void addReshape(GraphBuilder &g) {
  Value x = g.pick();
  Shape factors;
  for (Expr size : shapeOf(x)) {
    for (int64_t prime : {2, 3, 2, 5})
      if (mod(size, prime) == 0 && g.random.oneIn(2)) {
        factors.emplace_back(prime);
        size = floorDiv(size, prime);
      }
    factors.push_back(size);
  }
  if (g.random.oneIn(4))
    g.random.shuffle(factors);
  Shape shape;
  for (const Expr &factor : factors) {
    if (shape.empty() || !g.random.oneIn(3))
      shape.resize(shape.size() + (g.random.oneIn(8) ? 2 : 1), 1);
    shape.back() = shape.back() * factor;
  }
  g.add<ReshapeOp>(x, shape);
}

void addPermute(GraphBuilder &g) {
  Value x = g.pick(2);
  auto order = llvm::to_vector(llvm::seq(typeOf(x).getRank()));
  g.random.shuffle(order);
  g.add<PermuteOp>(x, order);
}

void addBroadcast(GraphBuilder &g) {
  Value x = g.pick();
  Shape shape = shapeOf(x);
  if (!llvm::is_contained(shape, 1)) {
    shape.insert(shape.begin() + g.random.between(0, std::ssize(shape)), 1);
    x = g.add<ReshapeOp>(x, shape);
  }
  for (Expr &size : shape)
    size = size == 1 ? g.randomSize(17) : size;
  g.add<BroadcastOp>(x, shape);
}

void addSlice(GraphBuilder &g) {
  Value x = g.pick(1);
  Shape shape = shapeOf(x), starts(shape.size());
  Ints steps(shape.size(), 1);
  for (int64_t axis : randomAxes(g, x)) {
    Expr size = shape[axis];
    int64_t skipped = g.random.between(0, g.valueOf(size) / 2);
    int64_t step = steps[axis] = g.random.pick({1, 1, 1, 2, 3, -1, -2});
    starts[axis] = step > 0 ? skipped : size - 1 - skipped;
    shape[axis] = ceilDiv(size - skipped, std::abs(step));
    if (g.random.oneIn(2))
      shape[axis] = min(shape[axis], g.randomSize(g.valueOf(shape[axis])));
  }
  g.add<SliceOp>(x, starts, shape, steps);
}

void addPad(GraphBuilder &g) {
  Value x = g.pick(1);
  size_t rank = shapeOf(x).size();
  g.add<PadOp>(x, g.valueOfType({}, dtypeOf(x)), randomPadding(g, rank), randomPadding(g, rank),
               randomInts(g, rank, {0, 0, 0, 0, 0, 1, 2}));
}

void addUnfold(GraphBuilder &g) {
  Value x = g.pick(1);
  Ints axes = randomAxes(g, x);
  g.random.shuffle(axes);
  size_t count = axes.size();
  Value windows =
      g.add<UnfoldOp>(x, axes, randomInts(g, count, {1, 2, 2, 3}),
                      randomInts(g, count, {1, 1, 2, 3}), randomInts(g, count, {1, 1, 2}));
  if (!g.random.oneIn(3))
    g.add<ReduceOp>(randomCombiner(g, x), windows,
                    llvm::to_vector(llvm::seq(typeOf(x).getRank(), typeOf(windows).getRank())));
}

void addConcat(GraphBuilder &g) {
  Value x = g.pick(1);
  int64_t axis = randomAxis(g, x);
  SmallVector<Value> pieces{x};
  for (int64_t more = g.random.pick({0, 1, 1, 1, 2, 4}); more > 0; --more) {
    Shape shape = shapeOf(x);
    shape[axis] = g.random.oneIn(2) ? shape[axis] : g.randomSize(17);
    pieces.push_back(g.valueOfType(shape, dtypeOf(x)));
  }
  g.random.shuffle(pieces);
  g.add<ConcatOp>(pieces, axis);
}

void addSplit(GraphBuilder &g) {
  Value x = g.pick(1);
  int64_t axis = randomAxis(g, x);
  Shape sizes{shapeOf(x)[axis]};
  for (int64_t cuts = g.random.pick({0, 1, 1, 2, 3}); cuts > 0; --cuts) {
    Expr rest = sizes.back();
    sizes.back() = g.random.oneIn(2) ? floorDiv(rest, 2) : g.random.between(0, g.valueOf(rest));
    sizes.push_back(rest - sizes.back());
  }
  g.add<SplitOp>(x, axis, sizes);
}

void addGatherOrScatter(GraphBuilder &g) {
  Value x = g.pick(1);
  ArrayRef<Expr> sizes = shapeOf(x);
  int64_t axis = randomAxis(g, x), end = g.random.between(axis, typeOf(x).getRank() - 1) + 1;
  Shape picked(g.random.pick({0, 1, 1, 2}));
  std::ranges::generate(picked, [&] { return g.randomSize(17); });
  auto indices = llvm::map_to_vector(sizes.slice(axis, end - axis), [&](const Expr &size) {
    return g.indices(picked, g.valueOf(size));
  });
  Value gathered = g.add<GatherOp>(x, indices, axis);
  if (g.random.oneIn(2))
    g.add<ScatterOp>(g.random.oneIn(2) ? Combiner::Replace : randomCombiner(g, x), x,
                     like(g, gathered), indices, axis);
}

void addReduce(GraphBuilder &g) {
  Value x = g.pick(1);
  Value total = g.add<ReduceOp>(randomCombiner(g, x), x, randomAxes(g, x));
  if (dtypeOf(x) != DType::Bool && g.random.oneIn(2))
    g.add<SubOp>(x, g.add<BroadcastOp>(total, shapeOf(x)));
}

void addScan(GraphBuilder &g) {
  Value x = g.pick(1);
  g.add<ScanOp>(randomCombiner(g, x), x, randomAxis(g, x));
}

void addArgsort(GraphBuilder &g) {
  Value x = g.pick(1);
  g.add<ArgsortOp>(x, randomAxis(g, x), g.random.oneIn(2));
}

Value pickNumbers(GraphBuilder &g, int64_t leastRank) {
  Value x = g.random.oneIn(4) ? g.pick(leastRank) : g.pickFloats(leastRank);
  return dtypeOf(x) == DType::Bool ? g.add<CastOp>(x, DType::I32) : x;
}

DType randomResultType(GraphBuilder &g, Value x) {
  return g.random.pick({dtypeOf(x), accumulatorOf(dtypeOf(x))});
}

/// The shape of `x` with other sizes for its last two axes.
Shape matricesLike(Value x, const Expr &rows, const Expr &columns) {
  Shape shape = ArrayRef(shapeOf(x)).drop_back(2);
  shape.insert(shape.end(), {rows, columns});
  return shape;
}

void addMatmul(GraphBuilder &g) {
  Value lhs = pickNumbers(g, 2), rhs = lhs;
  TensorType type = typeOf(lhs);
  if (g.random.oneIn(4))
    lhs = g.valueOfType(matricesLike(rhs, g.randomSize(130), type.getSize(-2)), type.getDType());
  else
    rhs = g.valueOfType(matricesLike(lhs, type.getSize(-1), g.randomSize(130)), type.getDType());
  g.add<MatmulOp>(lhs, rhs, randomResultType(g, lhs));
}

Value dequantized(GraphBuilder &g, Value x, DType dtype) {
  Shape blocks = shapeOf(x);
  for (Expr &size : blocks)
    size = !g.random.oneIn(4) ? 1 : size.constant() > 0 && mod(size, 2) == 0 ? 2 : size;
  DType codes = g.random.pick({DType::U8, DType::I8});
  return g.add<DequantizeOp>(g.add<CastOp>(x, codes), g.valueOfType(blocks, dtype),
                             g.valueOfType(blocks, codes), int64_t{8});
}

void addQuantizedMatmul(GraphBuilder &g) {
  Value lhs = dequantized(g, g.pick(2), g.random.pick({g.randomFloatDType(), DType::I32}));
  Shape shape = matricesLike(lhs, typeOf(lhs).getSize(-1), g.randomSize(40));
  g.add<MatmulOp>(lhs, dequantized(g, g.valueOfType(shape, DType::I8), dtypeOf(lhs)), dtypeOf(lhs));
}

void addConv(GraphBuilder &g) {
  Value x = pickNumbers(g, 3);
  if (g.random.oneIn(2) || !shapeOf(x)[1].constant()) {
    Shape image{g.randomSize(2), g.random.pick({1, 3, 4, 8, 16, 17}), g.randomSize(17),
                g.randomSize(17)};
    x = g.valueOfType(image, dtypeOf(x));
  }
  size_t space = shapeOf(x).size() - 2;
  int64_t channels = shapeOf(x)[1].constantTerm();
  int64_t groups = g.random.pick<int64_t>({1, 1, 2 - channels % 2, std::max<int64_t>(channels, 1)});
  bool isDepthwise = groups == channels && !g.random.oneIn(3);
  Shape kernel{groups * (isDepthwise ? 1 : g.random.pick({1, 2, 5, 8, 17})), channels / groups};
  llvm::append_range(kernel, randomInts(g, space, {1, 1, 2, 3, 3}));
  g.add<ConvOp>(x, g.valueOfType(kernel, dtypeOf(x)), randomInts(g, space, {1, 1, 2}),
                randomInts(g, space, {1, 1, 1, 2}), randomPadding(g, space),
                randomPadding(g, space), groups, randomResultType(g, x));
}

void addAttention(GraphBuilder &g) {
  Value query = g.pickFloats(2);
  TensorType type = typeOf(query);
  DType result = randomResultType(g, query);
  Expr keys = g.randomSize(130);
  Shape scores = matricesLike(query, type.getSize(-2), keys);
  Value key = g.valueOfType(matricesLike(query, keys, type.getSize(-1)), type.getDType());
  Value value = g.valueOfType(matricesLike(query, keys, g.randomSize(33)), type.getDType());
  Value bias = g.random.oneIn(2) ? g.splat(scores, result, -0.0) : g.valueOfType(scores, result);
  Value keep =
      g.random.oneIn(2) ? g.splat(scores, DType::Bool, 1) : g.valueOfType(scores, DType::Bool);
  g.add<AttentionOp>(query, key, value, bias, keep, g.random.pick({0.125, 0.3}),
                     g.random.pick<double>({-INFINITY, -1e4, -2}), g.random.oneIn(2), result);
}

void addSoftmax(GraphBuilder &g) {
  Value x = g.pickFloats(1);
  g.add<SoftmaxOp>(x, randomAxes(g, x).back());
}

void addNorm(GraphBuilder &g) {
  Value x = g.pickFloats(1);
  // A tiny epsilon would magnify the rounding of the mean in a row of equal elements.
  g.add<NormOp>(x, randomAxes(g, x), g.random.pick({0.25, 1.0}), g.random.oneIn(2));
}

void addGelu(GraphBuilder &g) { g.add<GeluOp>(g.pickFloats(), g.random.oneIn(2)); }

/// Some are listed more than once to make them likelier.
constexpr void (*kSteps[])(GraphBuilder &) = {addUniform,        addUniform,
                                              addUniform,        addUniform,
                                              addUniform,        addUniform,
                                              addArithmetic,     addArithmetic,
                                              addCompare,        addSelect,
                                              addCast,           addCast,
                                              addPositions,      addRequire,
                                              addReshape,        addReshape,
                                              addPermute,        addPermute,
                                              addBroadcast,      addSlice,
                                              addSlice,          addPad,
                                              addUnfold,         addConcat,
                                              addSplit,          addGatherOrScatter,
                                              addReduce,         addReduce,
                                              addScan,           addMatmul,
                                              addMatmul,         addConv,
                                              addAttention,      addSoftmax,
                                              addNorm,           addGelu,
                                              addArgsort,        addBits,
                                              addQuantizedMatmul};

} // namespace

RandomGraph randomGraph(uint64_t seed, const GraphOptions &options) {
  GraphBuilder g(seed, options);
  for (int64_t steps = g.random.between(1, options.steps); steps > 0;) {
    try {
      g.random.pick(kSteps)(g);
      --steps;
    } catch (const GraphBuilder::Refused &) { // NOLINT(bugprone-empty-catch): try another step.
    }
  }
  RandomGraph graph = std::move(g).finish();
  Random random(seed);
  for (int64_t i = 0; i < options.controlFlow; ++i)
    wrapInControlFlow(graph.program, random);
  return graph;
}

testing::AssertionResult RandomGraph::check(const Runner &run) {
  std::string context = fmt::format("\nseed {}:\n{}", seed, printProgram(program));
  for (const Tensor &input : inputs)
    context += fmt::format("\ninput {}", input.sizes());
  if (seeds(2).size() == 1) // One seed was asked for, perhaps because it crashes.
    llvm::errs() << context << '\n';
  std::vector<Tensor> actual;
  try {
    actual = run(program, inputs);
  } catch (const Error &error) {
    return testing::AssertionFailure() << error.what() << context;
  }
  if (actual.size() != outputs.size())
    return testing::AssertionFailure() << "there are " << actual.size() << " outputs" << context;
  for (auto [number, got, expected] : llvm::enumerate(actual, outputs))
    if (testing::AssertionResult result = agree(got, expected.data, 2 * expected.noise); !result)
      return result << " in output " << number << context;
  return testing::AssertionSuccess();
}

std::vector<uint64_t> seeds(uint64_t count) {
  uint64_t first = 0, last = count - 1;
  if (const char *range = std::getenv("PLAIT_SEEDS")) {
    auto [from, to] = llvm::StringRef(range).split("..");
    if (from.getAsInteger(10, first) || (to.empty() ? from : to).getAsInteger(10, last))
      throw Error("PLAIT_SEEDS is '{}', not a number or a range such as 0..999", range);
  }
  auto all = llvm::seq_inclusive(first, last);
  return {all.begin(), all.end()};
}

} // namespace plait::test
