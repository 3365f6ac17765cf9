// Properties of the IR, on random graphs.
#include "tests/support/Programs.h"
#include "tests/support/RandomGraph.h"

#include <set>

namespace plait::test {
namespace {

TEST(RandomGraph, CoversEveryOpAndElementType) {
  std::set<std::string> missing;
  Program empty;
  for (auto name : empty.context->getRegisteredOperationsByDialect("plait"))
    missing.insert(name.getStringRef().str());
  for (const DTypeInfo &info : kDTypes)
    missing.emplace(info.name);
  for (uint64_t seed = 0; seed < 600; ++seed)
    randomGraph(seed, {.controlFlow = 1}).program.module->walk([&](Operation *op) {
      missing.erase(op->getName().getStringRef().str());
      for (Value result : op->getResults())
        missing.erase(fmt::to_string(dtypeOf(result)));
    });
  EXPECT_EQ(missing, (std::set<std::string>{"plait.bind", "plait.callback", "plait.gradient",
                                            "plait.kernel", "plait.winograd", "plait.yield"}));
}

TEST(RandomGraph, CheckNoticesASmallError) {
  int64_t tried = 0, noticed = 0;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    RandomGraph graph = randomGraph(seed);
    const Tensor &first = graph.outputs.front().data;
    if (first.dtype() != DType::F32 || magnitudeOf(first) == 0)
      continue;
    ++tried;
    noticed += !graph.check([&](Program &program, const std::vector<Tensor> &inputs) {
      std::vector<Tensor> outputs = interpret(program.main(), program.parameters, inputs);
      for (float &number : outputs.front().as<float>())
        number *= 1.001F;
      return outputs;
    });
  }
  EXPECT_GT(noticed, tried * 9 / 10); // The rest were computed from halves.
}

TEST(Text, RoundTrips) {
  for (uint64_t seed : seeds(200)) {
    RandomGraph graph = randomGraph(seed, {.controlFlow = 1});
    ASSERT_TRUE(graph.check([](Program &program, const std::vector<Tensor> &inputs) {
      Program copy = parseProgram(printProgram(program));
      EXPECT_EQ(printProgram(copy), printProgram(program));
      return interpret(copy.main(), program.parameters, inputs);
    }));
  }
}

/// Runs one movement op both ways on operands whose elements are all different.
class MovementCheck {
public:
  MovementCheck(MovementOp op, SymbolValues symbols) : op(op), symbols(std::move(symbols)) {
    double next = 0;
    for (Value operand : op->getOperands()) {
      Tensor &tensor = numbered.try_emplace(operand, DType::F64, sizesOf(operand)).first->second;
      std::ranges::generate(tensor.as<double>(), [&] { return next++; });
    }
  }

  std::vector<Tensor> interpreted() const {
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value v) { return numbered.at(v); });
    return evaluate(op, operands, symbols);
  }

  /// The element at `position` of a result, by way of the formulas for any index.
  double fromSources(mlir::OpResult result, int64_t position) {
    Index index;
    std::vector<int64_t> sizes = sizesOf(result);
    Index at = delinearize(position, Shape(sizes.begin(), sizes.end()));
    for (auto [axis, size] : llvm::enumerate(shapeOf(result))) {
      std::string name = fmt::format("x{}", axis);
      index.push_back(Expr::variable(name, size));
      symbols[name] = at[axis].constantTerm();
    }
    auto holds = [&](const Expr &condition) { return evaluate(condition, symbols) >= 0; };
    for (const Source &source : op.getSources(result.getResultNumber(), index))
      if (llvm::all_of(source.conditions, holds))
        return read(source);
    return -1;
  }

private:
  std::vector<int64_t> sizesOf(Value value) const { return evaluate(shapeOf(value), symbols); }

  double read(const Source &source) const {
    int64_t position = 0;
    for (auto [coordinate, size] :
         llvm::zip_equal(evaluate(source.index, symbols), sizesOf(source.value))) {
      if (coordinate < 0 || coordinate >= size)
        return -1;
      position = position * size + coordinate;
    }
    return numbered.at(source.value).as<double>()[position];
  }

  MovementOp op;
  SymbolValues symbols;
  llvm::DenseMap<Value, Tensor> numbered;
};

TEST(Movement, SourcesAgreeWithTheInterpreter) {
  for (uint64_t seed : seeds(300)) {
    RandomGraph graph = randomGraph(seed);
    Random random(seed);
    for (MovementOp op : graph.program.main().getOps<MovementOp>()) {
      MovementCheck check(op, graph.symbols);
      for (auto [result, expected] : llvm::zip(op->getResults(), check.interpreted()))
        for (int64_t i = 0; i < expected.count(); i += random.between(1, expected.count() / 8 + 1))
          ASSERT_EQ(check.fromSources(result, i), expected.as<double>()[i])
              << op->getName().getStringRef().str() << " with seed " << seed;
    }
  }
}

} // namespace
} // namespace plait::test
