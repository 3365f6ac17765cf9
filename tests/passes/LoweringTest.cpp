// The lowering passes keep what the interpreter computes.
#include "passes/Formula.h"
#include "tests/passes/Equivalence.h"

#include <fmt/ranges.h>

namespace plait::test {
namespace {

/// Stores about half of the values in a random order, which their users see through a permute.
void scramble(mlir::func::FuncOp function, const Target &) {
  Random random(function.front().getOperations().size());
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(function.front())))
    for (mlir::OpOperand &operand : op->getOpOperands()) {
      if (random.oneIn(2))
        continue;
      mlir::ImplicitLocOpBuilder builder(op->getLoc(), op);
      Formula x(builder, operand.get());
      std::vector<int64_t> order = axesFrom(0, x.rank());
      random.shuffle(order);
      operand.set(
          x.apply<PermuteOp>(order).apply<MaterializeOp>().apply<PermuteOp>(inverted(order)));
    }
}

TEST(Decompose, KeepsResultsOnTheCpu) { expectSameResults({decompose}); }

TEST(Decompose, KeepsResultsOnTheGpu) { expectSameResults({decompose}, Target::cuda(80)); }

TEST(Layout, KeepsResultsAmongManyPermutes) { expectSameResults({scramble, propagateLayout}); }

TEST(Layout, KeepsResultsOfDecomposedOps) {
  expectSameResults({scramble, decompose, propagateLayout});
}

TEST(HoistWeights, KeepsResults) { expectSameResults({decompose, hoistWeights}); }

TEST(Recognize, KeepsResultsOfWhatWasDecomposed) {
  expectSameResults({decompose, recognizeComposites}, Target::cuda(80));
}

TEST(Precision, KeepsResultsUpToRounding) {
  for (DType precision : {DType::F16, DType::BF16})
    expectSameResults({lowerPrecision, decompose}, {.precision = precision});
}

struct Channels {
  int64_t inputs, outputs, groups;
};

struct Window {
  int64_t size, stride, dilation, low, high;
};

/// A convolution over `space` axes, in which only the channels have a fixed size.
Program convolution(size_t space, Channels channels, Window window) {
  Shape image{Expr::symbol("n"), channels.inputs};
  for (size_t axis = 0; axis < space; ++axis)
    image.push_back(Expr::symbol(fmt::format("s{}", axis)));
  Shape kernel{channels.outputs, channels.inputs / channels.groups};
  kernel.resize(image.size(), window.size);
  Program program = parseProgram(fmt::format("func.func @main(%x: tensor{}f32) {{\n"
                                             "  %w = plait.parameter \"w\" <{}> <f32>\n"
                                             "  return\n"
                                             "}}",
                                             image, kernel));
  mlir::func::FuncOp main = program.main();
  Operation *end = main.front().getTerminator();
  mlir::ImplicitLocOpBuilder builder(main.getLoc(), end);
  Value y = ConvOp::create(builder, main.getArgument(0), end->getPrevNode()->getResult(0),
                           std::vector(space, window.stride), std::vector(space, window.dilation),
                           Shape(space, window.low), Shape(space, window.high), channels.groups,
                           DType::F32);
  end->setOperands(y);
  main.setType(builder.getFunctionType(main.getArgumentTypes(), y.getType()));
  return program;
}

TEST(Decompose, KeepsResultsOfEveryKindOfConvolution) {
  for (size_t space : {1, 2, 3})
    for (Channels channels : {Channels{3, 4, 1}, {1, 1, 1}, {4, 6, 2}, {3, 3, 3}, {3, 6, 3}})
      for (Window window :
           {Window{1, 1, 1, 0, 0}, {1, 2, 1, 0, 1}, {3, 1, 1, 1, 1}, {2, 2, 3, 2, 0}}) {
        Program program = convolution(space, channels, window);
        SCOPED_TRACE(printProgram(program));
        auto inputs = randomInputs(program, {{"n", 2}, {"s0", 5}, {"s1", 4}, {"s2", 3}});
        Tensor expected = runAfter({}, {}, program, inputs).front();
        EXPECT_TRUE(
            agree(runAfter({decompose, propagateLayout, hoistWeights}, {}, program, inputs).front(),
                  expected));
      }
}

TEST(Decompose, KeepsResultsOfConvolutionsByWinogradsMethod) {
  for (auto [space, size] : {std::pair(2, 2), {2, 3}, {2, 5}, {3, 3}}) {
    Program program = convolution(space, {48, 48, 1}, {size, 1, 1, 2, 1});
    SCOPED_TRACE(printProgram(program));
    auto inputs = randomInputs(program, {{"n", 2}, {"s0", 6}, {"s1", 3}, {"s2", 2}});
    Tensor expected = runAfter({}, {}, program, inputs).front();
    EXPECT_TRUE(agree(runAfter({decompose}, {}, program, inputs).front(), expected));
    EXPECT_FALSE(program.main().getOps<WinogradOp>().empty());
  }
}

} // namespace
} // namespace plait::test
