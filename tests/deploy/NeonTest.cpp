// Code for AArch64, run under qemu-user. To try more random graphs:
//
//   ./dev bazel test //tests/deploy:neon_test --test_env=PLAIT_SEEDS=0..999
#include "frontend/array/Array.h"
#include "ir/reference/Elements.h"
#include "runtime/ExecutableFile.h"
#include "runtime/Safetensors.h"
#include "runtime/Weights.h"
#include "tests/codegen/Runner.h"
#include "tests/support/Programs.h"
#include "tests/support/RandomGraph.h"

#include "llvm/Support/Program.h"

#include <cfloat>
#include <cmath>

namespace plait::test {
namespace {

using array::Array;
using Tensors = std::vector<Tensor>;

Tensors runOnNeon(Program &program, const Tensors &inputs) {
  std::string folder = testing::TempDir();
  std::string model = folder + "model.plait", given = folder + "in", got = folder + "out";
  Executable executable = compile(std::move(program), Target::cpu(Isa::Neon));
  saveExecutable(executable, model);
  NamedTensors named;
  for (auto [port, tensor] : llvm::zip_equal(executable.inputs, inputs))
    named.emplace(port.name, tensor);
  writeSafetensors(named, given);

  std::string qemu = "third_party/aarch64/qemu";
  if (int status = llvm::sys::ExecuteAndWait(
          qemu, {qemu, "tests/deploy/run-model-aarch64", model, given, got}, std::nullopt,
          {std::nullopt, "", std::nullopt}))
    throw Error("the emulated run ended with the status {}", status);
  named = readSafetensors(got);
  Tensors outputs;
  for (const Port &port : executable.outputs)
    outputs.push_back(copyTensor(named.at(port.name)));
  return outputs;
}

class RandomGraphs : public testing::TestWithParam<uint64_t> {};

TEST_P(RandomGraphs, AgreeWithTheInterpreter) {
  uint64_t seed = GetParam();
  GraphOptions kinds[] = {{}, {.controlFlow = 2}, {.steps = 5, .elements = 1 << 16}};
  EXPECT_TRUE(randomGraph(seed, kinds[seed % std::size(kinds)]).check(runOnNeon));
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomGraphs, testing::ValuesIn(seeds(30)),
                         testing::PrintToStringParamName());

/// Every pointwise op of the dialect that takes `dtype`, on two vectors of a length that varies.
Program everyPointwiseOp(DType dtype) {
  array::Graph graph;
  Array a = graph.input("a", dtype, {Expr::symbol("n")});
  Array b = graph.input("b", dtype, {Expr::symbol("n")});
  std::vector<std::pair<std::string, Array>> outputs;
  Program dialects;
  for (mlir::RegisteredOperationName op : dialects.context->getRegisteredOperations()) {
    if (!op.hasTrait<Pointwise>() || !op.hasTrait<mlir::OpTrait::SameOperandsAndResultType>())
      continue;
    array::Arrays operands{a, b};
    operands.resize(op.hasTrait<mlir::OpTrait::OneOperand>() ? 1 : 2, a);
    std::string name = op.stripDialect().str();
    errorOf([&] { outputs.emplace_back(name, graph.emit(name, operands)); }); // Unless ill-typed.
  }
  using enum array::Comparison;
  for (array::Comparison predicate : {Eq, Ne, Lt, Le})
    outputs.emplace_back(fmt::format("compare {}", fmt::underlying(predicate)),
                         graph.emit("compare", {a, b}, {{"predicate", predicate}}));
  outputs.emplace_back("select", graph.emit("select", {outputs.back().second, b, a}));
  for (const DTypeInfo &other : kDTypes)
    outputs.emplace_back(fmt::format("cast to {}", other.dtype),
                         graph.emit("cast", {a}, {{"dtype", other.dtype}}));
  return graph.finish(outputs);
}

/// All pairs of the magnitudes, with either sign.
Tensors pairsOf(DType dtype, std::initializer_list<double> magnitudes) {
  std::vector<double> values{0}, a, b; // An odd count leaves a partial vector.
  for (double magnitude : magnitudes)
    values.insert(values.end(), {magnitude, -magnitude});
  for (double x : values)
    for (double y : values) {
      a.push_back(x);
      b.push_back(y);
    }
  return {reference::write(dtype, {std::ssize(a)}, a), reference::write(dtype, {std::ssize(b)}, b)};
}

class PointwiseOps : public testing::TestWithParam<DTypeInfo> {
protected:
  static void expectAgreement(const Tensors &inputs, const Tensors &expected,
                              std::optional<double> tolerance) {
    Program program = everyPointwiseOp(GetParam().dtype);
    std::vector<std::string> names = outputNames(program.main());
    ASSERT_GT(names.size(), kDTypes.size() + 5) << "no op was found beside casts and comparisons";
    Tensors outputs = runOnNeon(program, inputs);
    for (auto [name, output, wanted] : llvm::zip_equal(names, outputs, expected))
      EXPECT_TRUE(agree(output, wanted, tolerance)) << name;
  }
};

TEST_P(PointwiseOps, AgreeWithTheInterpreter) {
  Tensors inputs = pairsOf(GetParam().dtype, {0.3, 0.5, 1, 1.5, 2, 2.5, 3, 5});
  expectAgreement(inputs, interpret(everyPointwiseOp(GetParam().dtype), inputs), std::nullopt);
}

// The processors differ in what their instructions do at the edges, and the results must not.
TEST_P(PointwiseOps, GiveTheBitsOfX86AtTheEdges) {
  Tensors inputs = pairsOf(
      GetParam().dtype, {0,      DBL_TRUE_MIN, FLT_TRUE_MIN, 6e-8,    0.5,      1,     7,   8,
                         32,     64,           88.8,         128,     255,      65504, 1e6, 0x1p31,
                         0x1p32, 0x1p63,       0x1p64,       FLT_MAX, INFINITY, NAN});
  Program program = everyPointwiseOp(GetParam().dtype);
  expectAgreement(inputs, Runner()(program, inputs), 0);
}

INSTANTIATE_TEST_SUITE_P(Type, PointwiseOps, testing::ValuesIn(kDTypes),
                         [](const auto &each) { return std::string(each.param.name); });

} // namespace
} // namespace plait::test
