#include "passes/Formula.h"
#include "passes/Passes.h"
#include "tests/support/Programs.h"
#include "tests/support/RandomGraph.h"

#include "mlir/IR/Verifier.h"

namespace plait::test {
namespace {

using Results = std::vector<Value>;

/// A function of f32 matrices, written with formulas and then fused.
class Fused {
public:
  Fused(const std::vector<Shape> &shapes, llvm::function_ref<Results(ArrayRef<Formula>)> body) {
    auto builder =
        mlir::ImplicitLocOpBuilder::atBlockEnd(program.module->getLoc(), program.module->getBody());
    auto types = llvm::map_to_vector(shapes, [&](const Shape &shape) -> mlir::Type {
      return TensorType::get(program.context.get(), shape, DType::F32);
    });
    auto main = mlir::func::FuncOp::create(builder, "main", builder.getFunctionType(types, {}));
    builder.setInsertionPointToStart(main.addEntryBlock());
    Results results = body(
        llvm::map_to_vector(main.getArguments(), [&](Value x) { return Formula(builder, x); }));
    mlir::func::ReturnOp::create(builder, results);
    main.setType(builder.getFunctionType(types, mlir::ValueRange(results).getTypes()));

    std::vector<Tensor> inputs = randomInputs(program);
    std::vector<Tensor> expected = interpret(main, {}, inputs);
    fuse(main, Target());
    EXPECT_TRUE(succeeded(mlir::verify(main)));
    for (auto [actual, wanted] : llvm::zip_equal(interpret(main, {}, inputs), expected))
      EXPECT_TRUE(agree(actual, wanted, 0));
  }

  size_t kernels() const { return llvm::range_size(program.main().getOps<KernelOp>()); }

  /// The kernel that holds the one op of this kind.
  template <typename Op> KernelOp kernelOf() const {
    std::vector<KernelOp> found;
    program.main().walk([&](Op op) { found.push_back(cast<KernelOp>(op->getParentOp())); });
    EXPECT_EQ(found.size(), 1);
    return found.at(0);
  }

private:
  Program program;
};

Formula times(Formula a, Formula b) { return a.apply<MatmulOp>(b, DType::F32); }

/// Splits `exp(x)` into three and calls each of `branches` on a piece, in the given order.
using Branch = std::function<Formula(Formula)>;
std::vector<Formula> splitInto(Formula x, const std::array<Branch, 3> &branches,
                               ArrayRef<int> order) {
  auto split = x.apply<ExpOp>().apply<ReshapeOp>(x.shape());
  mlir::OpBuilder builder(x.getContext());
  builder.setInsertionPointAfterValue(split);
  auto op = SplitOp::create(builder, x.getLoc(), split, 0, Shape(3, floorDiv(x.shape()[0], 3)));
  std::vector<Formula> results(3, x);
  for (int i : order)
    results[i] = branches[i](x.with(op.getResult(i)));
  return results;
}

void forEveryOrder(llvm::function_ref<void(ArrayRef<int>)> check) {
  std::array order{0, 1, 2};
  do
    check(order);
  while (std::ranges::next_permutation(order).found);
}

Formula negate(Formula x) { return x.apply<NegOp>(); }
Formula sine(Formula x) { return x.apply<SinOp>(); }

TEST(Fuse, ASplitWhoseBranchesAllRejoinFreelyIsOneKernel) {
  forEveryOrder([](ArrayRef<int> order) {
    Fused fused({{24, 8}}, [&](auto x) {
      auto parts = splitInto(x[0], {negate, sine, negate}, order);
      return Results{(parts[0] + parts[1]).template apply<Atan2Op>(parts[2])};
    });
    EXPECT_EQ(fused.kernels(), 1);
  });
}

TEST(Fuse, ASplitIsApartFromAJoinThatOneBranchReachesThroughABarrier) {
  Branch barrier = [](Formula x) { return x.apply<MaterializeOp>(); };
  Branch products = [](Formula x) { return times(times(x, x), x); };
  for (const Branch &blocked : {barrier, products})
    forEveryOrder([&](ArrayRef<int> order) {
      Fused fused({{24, 8}}, [&](auto x) {
        auto parts = splitInto(x[0], {negate, sine, blocked}, order);
        return Results{(parts[0] + parts[1]).template apply<Atan2Op>(parts[2])};
      });
      EXPECT_NE(fused.kernelOf<SplitOp>(), fused.kernelOf<Atan2Op>());
    });
}

TEST(Fuse, ASplitWithABranchThatNeverRejoinsStillGivesThatBranch) {
  forEveryOrder([](ArrayRef<int> order) {
    Fused fused({{24, 8}}, [&](auto x) {
      auto parts = splitInto(x[0], {negate, negate, sine}, order);
      return Results{parts[0] + parts[1], parts[2]};
    });
    EXPECT_EQ(fused.kernelOf<SinOp>().getNumResults(), 2);
  });
}

TEST(Fuse, AnOutputThatIsAlsoAnIntermediateIsOneOfTwoResults) {
  Fused fused({{5, 40}}, [](auto x) {
    Formula middle = sine(x[0]) + x[0];
    return Results{middle - middle.reduce(Combiner::Max, 1), middle};
  });
  EXPECT_EQ(fused.kernels(), 1);
  EXPECT_EQ(fused.kernelOf<SinOp>().getNumResults(), 2);
}

TEST(Fuse, SiblingsThatReadOneInputShareAKernel) {
  Fused fused({{5, 40}}, [](auto x) { return Results{sine(x[0]), negate(x[0])}; });
  EXPECT_EQ(fused.kernels(), 1);
}

TEST(Fuse, AProductTakesItsEpilogueThroughViews) {
  Fused fused({{6, 8}, {8, 10}, {1, 10}}, [](auto x) {
    return Results{sine((times(x[0], x[1]) + x[2]).reshape({2, 3, 10}).permute({2, 0, 1}))};
  });
  EXPECT_EQ(fused.kernels(), 1);
}

TEST(Fuse, AProductIsStoredIfItIsReadAtTwoIndices) {
  Fused fused({{8, 8}}, [](auto x) {
    Formula product = times(x[0], x[0]);
    return Results{product + product.swapLastAxes()};
  });
  EXPECT_NE(fused.kernelOf<MatmulOp>(), fused.kernelOf<AddOp>());
}

TEST(Fuse, RowStatisticsThatAreReadAlongColumnsAreStored) {
  Fused fused({{8, 8}}, [](auto x) {
    Formula centered = x[0] - x[0].reduce(Combiner::Add, 1).reshape({1, 8});
    return Results{centered.reduce(Combiner::Max, 1)};
  });
  EXPECT_EQ(fused.kernels(), 2);
}

TEST(Fuse, CostlyWorkIsNotRepeatedForEachRowOfABroadcast) {
  Fused fused({{256, 256}, {1, 256}}, [](auto x) { return Results{x[0] + sine(x[1])}; });
  EXPECT_NE(fused.kernelOf<SinOp>(), fused.kernelOf<AddOp>());
}

TEST(Fuse, KeepsTheResultsAndTheOrderOfRandomGraphs) {
  for (uint64_t seed : seeds(200))
    ASSERT_TRUE(randomGraph(seed, {.steps = 24}).check([](Program &program, const auto &inputs) {
      for (PassFunction *pass : {differentiate, decompose, fuse})
        pass(program.main(), Target());
      // A cycle would leave some kernel ahead of one that it reads from.
      EXPECT_TRUE(succeeded(mlir::verify(*program.module)));
      return interpret(program.main(), program.parameters, inputs);
    }));
}

} // namespace
} // namespace plait::test
