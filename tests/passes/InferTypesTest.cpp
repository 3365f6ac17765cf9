#include "ir/Dialect.h"
#include "passes/Passes.h"
#include "tests/support/Programs.h"

namespace plait::test {
namespace {

constexpr const char *kSum = R"(
  func.func @main(%x: tensor[n]f32, %y: tensor[n]f32) -> tensor[2*n]f32 {
    %0 = plait.add %x, %y : tensor[n]f32 loc("Sum")
    %1 = plait.exp %0 : tensor[n]f32 loc("Exp")
    %2 = plait.concat %1, %1 {axis = 0} : (tensor[n]f32, tensor[n]f32) -> tensor[2*n]f32
    return %2 : tensor[2*n]f32
  })";

void inferWithArguments(const Program &program, DType dtype, int64_t xSize, int64_t ySize) {
  for (auto [argument, size] : llvm::zip(program.main().getArguments(), std::array{xSize, ySize}))
    argument.setType(TensorType::get(program.context.get(), {size}, dtype));
  inferTypes(program.main(), Target());
}

TEST(InferTypes, CarriesNewArgumentTypesToTheResults) {
  Program program = parseProgram(kSum);
  inferWithArguments(program, DType::F16, 3, 3);
  auto type = [&](int64_t size) {
    return TensorType::get(program.context.get(), {size}, DType::F16);
  };
  EXPECT_TRUE(program.main().getFunctionType() ==
              mlir::FunctionType::get(program.context.get(), {type(3), type(3)}, {type(6)}));
}

TEST(InferTypes, NamesAnOpWhoseSizesNoLongerFit) {
  EXPECT_EQ(errorOf([] { inferWithArguments(parseProgram(kSum), DType::F32, 3, 4); }),
            "node 'Sum': 'plait.add' op requires the same type for all operands and results");
}

TEST(InferTypes, NamesAnOpWhoseElementTypeNoLongerFits) {
  EXPECT_EQ(errorOf([] { inferWithArguments(parseProgram(kSum), DType::I8, 3, 3); }),
            "node 'Exp': 'plait.exp' op operand #0 must be tensor of floats, but got "
            "'!plait.tensor<[3], i8>'");
}

} // namespace
} // namespace plait::test
