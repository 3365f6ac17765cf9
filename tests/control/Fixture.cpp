#include "tests/control/Fixture.h"

#include "ir/Dialect.h"
#include "tests/gpu/Emulator.h"

#include "mlir/IR/Verifier.h"

namespace plait::test {
namespace {

Tensor copyOf(const Tensor &tensor) {
  Tensor copy(tensor.dtype(), tensor.sizes());
  llvm::copy(tensor.bytes(), copy.bytes().begin());
  return copy;
}

void expectEqual(const Tensors &actual, const Tensors &expected, std::string_view how) {
  for (auto [number, got, wanted] : llvm::enumerate(actual, expected))
    EXPECT_TRUE(agree(got, wanted)) << "in output " << number << " " << how;
}

Tensors runAndCompare(Context &context, const Example &example, const Tensors &inputs) {
  Program program = example.trace();
  SCOPED_TRACE(printProgram(program));
  Tensors expected = interpret(std::move(program), inputs);
  Tensors given, outputs;
  llvm::transform(inputs, std::back_inserter(given), copyOf);
  Tensors results = context.run(given);
  expectEqual(results, expected, "with memory of its own");
  expectEqual(given, inputs, "of the inputs, which must not change");
  if (example.tied > 0) {
    llvm::transform(results, std::back_inserter(outputs), copyOf);
    std::copy_n(given.begin(), example.tied, outputs.begin());
    context.run(given, outputs);
    expectEqual(outputs, expected, "in place");
  }
  return results;
}

} // namespace

Program Example::trace() const {
  Graph graph;
  Arrays arguments;
  for (const auto &[shape, dtype] : inputs)
    arguments.push_back(graph.input(fmt::format("x{}", arguments.size()), dtype, shape));
  std::vector<std::pair<std::string, Array>> outputs;
  for (Array result : function(arguments))
    outputs.emplace_back(fmt::format("y{}", outputs.size()), result);
  for (size_t i = 0; i < tied; ++i)
    graph.tie(arguments[i], i);
  Program program = graph.finish(outputs);
  throwOnFailure(program.context.get(), [&] { return mlir::verify(*program.module); });
  return program;
}

Runner OnEachDevice::runner() {
  if (GetParam() == Device::Cpu)
    return {};
  return {Target::cuda(80), {.backend = emulator::kernelBackend()}, emulator::createBackend};
}

Context OnEachDevice::load(const Example &example) {
  Runner on = runner();
  return Context(
      std::make_shared<const Model>(compile(example.trace(), on.target, on.options), on.backend),
      on.threads);
}

Tensors OnEachDevice::check(const Example &example, const Tensors &inputs) {
  Context context = load(example);
  return runAndCompare(context, example, inputs);
}

void OnEachDevice::checkOnRandomInputs(const Example &example, const Ints &sizes) {
  Context context = load(example);
  Random random(0);
  for (int64_t n : sizes) {
    SCOPED_TRACE(fmt::format("n = {}", n));
    Tensors inputs;
    for (const auto &[shape, dtype] : example.inputs) {
      Tensor whole = randomTensor(DType::I8, evaluate(shape, {{"n", n}}), random);
      inputs.push_back(reference::write(dtype, whole.sizes(), numbersOf(whole)));
    }
    runAndCompare(context, example, inputs);
  }
}

} // namespace plait::test
