// Traces small programs, and runs them on each back end.
#pragma once

#include "frontend/array/Ops.h"
#include "ir/reference/Elements.h"
#include "tests/codegen/Runner.h"
#include "tests/support/Programs.h"

namespace plait::test {

using namespace array;
using Tensors = std::vector<Tensor>;
using Numbers = std::vector<double>;

inline const Expr kN = Expr::symbol("n");

struct Input {
  Shape shape;
  DType dtype = DType::F32;
};

struct Example {
  std::vector<Input> inputs;
  Body function;
  size_t tied = 0; ///< This many inputs, from the first on, are tied to the outputs in order.

  Program trace() const;
};

inline Tensor vectorOf(const Numbers &numbers, DType dtype = DType::F32) {
  return reference::write(dtype, {std::ssize(numbers)}, numbers);
}
inline Tensor scalarOf(double number, DType dtype = DType::F32) {
  return reference::write(dtype, {}, Numbers{number});
}
inline Numbers numbersOf(const Tensor &tensor) { return reference::read<double>(tensor); }

class OnEachDevice : public testing::TestWithParam<Device> {
protected:
  static Runner runner();
  static Context load(const Example &example);

  /// Runs the example, and expects what the interpreter gives. If it has ties, it also runs on
  /// shared memory.
  static Tensors check(const Example &example, const Tensors &inputs);
  /// The same on small whole numbers, which add up alike in any order, for each value of `n`.
  static void checkOnRandomInputs(const Example &example, const Ints &sizes = {0});
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define PLAIT_ON_EACH_DEVICE(Suite)                                                                \
  using Suite = OnEachDevice;                                                                      \
  INSTANTIATE_TEST_SUITE_P(                                                                        \
      On, Suite, testing::Values(Device::Cpu, Device::Cuda),                                       \
      [](const auto &info) { return info.param == Device::Cpu ? "Cpu" : "EmulatedGpu"; })
// NOLINTEND(bugprone-macro-parentheses)

} // namespace plait::test
