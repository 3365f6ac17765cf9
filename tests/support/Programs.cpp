#include "tests/support/Programs.h"

#include "ir/Dialect.h"
#include "ir/reference/Elements.h"
#include "support/Error.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/Regex.h"

#include <cmath>
#include <fmt/ranges.h>

namespace plait::test {
namespace {

using reference::Integer;
using reference::read;

bool isClose(Integer a, Integer b, double) { return a == b; }

bool isClose(double a, double b, double tolerance) {
  if (std::isnan(a) || std::isnan(b))
    return std::isnan(a) && std::isnan(b);
  return a == b ? tolerance > 0 || std::signbit(a) == std::signbit(b)
                : std::fabs(a - b) <= tolerance;
}

Tensor randomValueOf(Value value, const SymbolValues &symbols, Random &random) {
  return randomTensor(dtypeOf(value), evaluate(shapeOf(value), symbols), random);
}

} // namespace

Program parseProgram(std::string_view text) {
  std::string source(text);
  for (llvm::Regex shortType(R"(tensor(\[[^]]*\])([a-z0-9]+))"); shortType.match(source);)
    source = shortType.sub(R"(!plait.tensor<\1, \2>)", source);
  Program program;
  throwOnFailure(program.context.get(), [&] {
    program.module = mlir::parseSourceString<mlir::ModuleOp>(source, program.context.get());
    return mlir::success(static_cast<bool>(program.module));
  });
  Random random(1);
  program.module->walk([&](ParameterOp op) {
    program.parameters.try_emplace(op.getKey().str(), randomValueOf(op, {}, random));
  });
  return program;
}

std::string printProgram(const Program &program) {
  std::string text;
  llvm::raw_string_ostream(text) << program.module.get();
  return text;
}

Tensor randomTensor(DType dtype, std::vector<int64_t> sizes, Random &random) {
  std::vector<double> numbers(countElements(sizes));
  int64_t low = isSigned(dtype) ? -9 : 0, high = dtype == DType::Bool ? 1 : 9;
  for (double &number : numbers)
    number = isFloat(dtype) ? random.normal() : static_cast<double>(random.between(low, high));
  return reference::write(dtype, std::move(sizes), numbers);
}

std::vector<Tensor> randomInputs(const Program &program, const SymbolValues &symbols,
                                 uint64_t seed) {
  Random random(seed);
  std::vector<Tensor> inputs;
  for (Value argument : program.main().getArguments())
    inputs.push_back(randomValueOf(argument, symbols, random));
  return inputs;
}

double magnitudeOf(const Tensor &tensor) {
  double largest = 0;
  for (double number : read<double>(tensor))
    if (std::isfinite(number))
      largest = std::max(largest, std::fabs(number));
  return largest;
}

double epsilonOf(DType dtype) {
  if (isHalf(dtype))
    return dtype == DType::F16 ? 0x1p-10 : 0x1p-7;
  return dtype == DType::F32 ? 0x1p-23 : 0x1p-52;
}

testing::AssertionResult agree(const Tensor &actual, const Tensor &expected,
                               std::optional<double> tolerance) {
  DType dtype = expected.dtype();
  if (actual.dtype() != dtype || actual.sizes() != expected.sizes())
    return testing::AssertionFailure() << fmt::format("got {}{}, expected {}{}", actual.dtype(),
                                                      actual.sizes(), dtype, expected.sizes());
  double roundings = 2 * epsilonOf(dtype) + 32 * epsilonOf(accumulatorOf(dtype));
  double allowed = tolerance.value_or(roundings * magnitudeOf(expected));
  return reference::withNumberType(dtype, [&]<typename Number>(Number) {
    std::vector<Number> got = read<Number>(actual), wanted = read<Number>(expected);
    for (size_t i = 0; i < got.size(); ++i)
      if (!isClose(got[i], wanted[i], allowed))
        return testing::AssertionFailure()
               << fmt::format("element {} of {}{} is {}, expected {} within {}", i, dtype,
                              expected.sizes(), got[i], wanted[i], allowed);
    return testing::AssertionSuccess();
  });
}

std::string errorOf(llvm::function_ref<void()> action) {
  try {
    action();
  } catch (const Error &error) {
    return error.what();
  }
  return "no error";
}

} // namespace plait::test
