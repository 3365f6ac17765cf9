// The oracle cannot be checked against itself, so these results are worked out on paper.
#include "ir/reference/Interpreter.h"

#include "ir/Literals.h"
#include "tests/support/Programs.h"

#include "mlir/AsmParser/AsmParser.h"

#include <cstring>

namespace plait::test {
namespace {

class Ops : public testing::Test {
protected:
  /// Tensors are written as `2x1xf32 [[1.0], [2.0]]`, and an op as its name and attributes.
  testing::AssertionResult gives(llvm::StringRef op, ArrayRef<const char *> operands,
                                 const char *expected, double tolerance = 0) {
    auto [name, attributes] = op.split(' ');
    mlir::OperationState state(builder.getUnknownLoc(), ("plait." + name).str());
    state.addAttributes(cast<mlir::DictionaryAttr>(parse("{" + attributes + "}")).getValue());
    std::vector<Tensor> tensors;
    for (const char *operand : operands) {
      ConstantOp value = literal(operand);
      state.addOperands(value.getResult());
      tensors.push_back(toTensor(value));
    }
    ConstantOp wanted = literal(expected);
    state.addTypes(wanted.getType());
    Operation *created = builder.create(state);
    if (failed(created->getName().verifyInvariants(created)))
      return testing::AssertionFailure() << "the op is not valid";
    return agree(evaluate(created, tensors).front(), toTensor(wanted), tolerance);
  }

private:
  mlir::Attribute parse(const llvm::Twine &text) const {
    return mlir::parseAttribute(text.str(), program.context.get());
  }

  ConstantOp literal(llvm::StringRef text) {
    auto [type, elements] = text.split(' ');
    mlir::Attribute value = parse("dense<" + elements + "> : tensor<" + type + ">");
    return ConstantOp::create(builder, builder.getUnknownLoc(),
                              cast<mlir::DenseIntOrFPElementsAttr>(value));
  }

  Program program;
  mlir::OpBuilder builder = mlir::OpBuilder::atBlockBegin(program.module->getBody());
};

#define NAN32 "0x7FC00000"
#define MINUS_INF32 "0xFF800000"

TEST_F(Ops, IntegersWrap) {
  EXPECT_TRUE(gives("add", {"i8 127", "i8 1"}, "i8 -128"));
  EXPECT_TRUE(gives("abs", {"2xi8 [-128, -3]"}, "2xi8 [-128, 3]"));
  EXPECT_TRUE(gives("mul", {"ui64 0xFFFFFFFFFFFFFFFF", "ui64 0xFFFFFFFFFFFFFFFF"}, "ui64 1"));
}

TEST_F(Ops, IntegerDivisionTruncatesAndNeverTraps) {
  const char *a = "3xi64 [-7, 7, -9223372036854775808]", *b = "3xi64 [2, 0, -1]";
  EXPECT_TRUE(gives("div", {a, b}, "3xi64 [-3, 0, -9223372036854775808]"));
  EXPECT_TRUE(gives("rem", {a, b}, "3xi64 [-1, 0, 0]"));
  EXPECT_TRUE(gives("pow", {"5xi32 [3, 2, -1, 0, 0]", "5xi32 [4, -1, -3, -1, 0]"},
                    "5xi32 [81, 0, -1, 0, 1]"));
}

TEST_F(Ops, ShiftsMayDropEveryBit) {
  EXPECT_TRUE(gives("shl", {"3xi8 3", "3xi8 [6, 8, -1]"}, "3xi8 [-64, 0, 0]"));
  EXPECT_TRUE(gives("shr", {"3xi8 -64", "3xi8 [1, 100, -1]"}, "3xi8 [-32, -1, -1]"));
  EXPECT_TRUE(gives("shr", {"2xui64 0x8000000000000000", "2xui64 [63, 64]"}, "2xui64 [1, 0]"));
}

TEST_F(Ops, NotKeepsABoolABool) {
  EXPECT_TRUE(gives("not", {"2xi1 [true, false]"}, "2xi1 [false, true]"));
}

TEST_F(Ops, NanSpreadsThroughExtremaAndFailsComparisons) {
  const char *a = "3xf32 [" NAN32 ", 1.0, 1.0]", *b = "3xf32 [1.0, " NAN32 ", 2.0]";
  EXPECT_TRUE(gives("max", {a, b}, "3xf32 [" NAN32 ", " NAN32 ", 2.0]"));
  EXPECT_TRUE(gives("compare predicate = 3 : i32", {a, b}, "3xi1 [false, false, true]"));
}

TEST_F(Ops, RoundGoesToEven) {
  EXPECT_TRUE(gives("round", {"3xf32 [-0.5, 1.5, 2.5]"}, "3xf32 [-0.0, 2.0, 2.0]"));
}

TEST_F(Ops, CastsFromFloatsSaturate) {
  const char *x = "4xf32 [-1.9, 300.0, " MINUS_INF32 ", " NAN32 "]";
  EXPECT_TRUE(gives("cast dtype = #plait.dtype<i8>", {x}, "4xi8 [-1, 127, -128, 0]"));
  EXPECT_TRUE(gives("cast dtype = #plait.dtype<u8>", {x}, "4xui8 [0, 255, 0, 0]"));
  EXPECT_TRUE(gives("cast dtype = #plait.dtype<bool>", {x}, "4xi1 true"));
}

TEST_F(Ops, CastsToFloatsRoundOnce) {
  // Each is just above a tie, and would land on it if it went by way of the next wider float.
  EXPECT_TRUE(gives("cast dtype = #plait.dtype<f16>", {"f64 2049.00000001"}, "f16 2050.0"));
  EXPECT_TRUE(
      gives("cast dtype = #plait.dtype<f32>", {"i64 0x1000001000000001"}, "f32 0x5D800001"));
}

TEST_F(Ops, GeluHasTwoForms) {
  EXPECT_TRUE(gives("gelu approximate = false", {"f32 1.0"}, "f32 0.8413447", 1e-6));
  EXPECT_TRUE(gives("gelu approximate = true", {"f32 1.0"}, "f32 0.8411920", 1e-6));
}

TEST_F(Ops, PadFillsAroundAndBetween) {
  EXPECT_TRUE(
      gives("pad low = #plait.shape<[1]>, high = #plait.shape<[2]>, interior = array<i64: 1>",
            {"2xi8 [1, 2]", "i8 9"}, "6xi8 [9, 1, 9, 2, 9, 9]"));
}

TEST_F(Ops, GatherReplacesTheAxesThatItIndexes) {
  const char *x = "2x3xi8 [[1, 2, 3], [4, 5, 6]]";
  EXPECT_TRUE(gives("gather axis = 1", {x, "2xi64 [-1, 0]"}, "2x2xi8 [[3, 1], [6, 4]]"));
  EXPECT_TRUE(gives("gather axis = 0", {x, "2xi64 [1, 0]", "2xi64 [0, 2]"}, "2xi8 [4, 3]"));
}

TEST_F(Ops, ScatterAppliesUpdatesInOrder) {
  std::array operands{"3xi8 [1, 2, 3]", "2xi8 [10, 20]", "2xi64 [1, -2]"};
  EXPECT_TRUE(gives("scatter combiner = 4 : i32, axis = 0", operands, "3xi8 [1, 20, 3]"));
  EXPECT_TRUE(gives("scatter combiner = 0 : i32, axis = 0", operands, "3xi8 [1, 32, 3]"));
}

TEST_F(Ops, AnEmptyAxisReducesToTheNeutralElement) {
  const char *max = "reduce combiner = 3 : i32, axes = array<i64: 0>";
  EXPECT_TRUE(gives(max, {"0xf32"}, "1xf32 " MINUS_INF32));
  EXPECT_TRUE(gives(max, {"0xi8"}, "1xi8 -128"));
  EXPECT_TRUE(gives(max, {"0xi1"}, "1xi1 false"));
}

TEST_F(Ops, SumsRoundOnlyAtTheEnd) {
  EXPECT_TRUE(gives("scan combiner = 0 : i32, axis = 0", {"3xf16 [2048.0, 1.0, 1.0]"},
                    "3xf16 [2048.0, 2048.0, 2050.0]"));
}

TEST_F(Ops, MatmulMultipliesEachPairOfMatrices) {
  EXPECT_TRUE(
      gives("matmul dtype = #plait.dtype<i32>",
            {"2x1x2xi32 [[[1, 2]], [[3, 4]]]", "2x2x2xi32 [[[1, 2], [3, 4]], [[0, 1], [1, 0]]]"},
            "2x1x2xi32 [[[7, 10]], [[4, 3]]]"));
}

TEST_F(Ops, ConvHonorsGroupsStridesDilationsAndPadding) {
  EXPECT_TRUE(
      gives("conv strides = array<i64: 2>, dilations = array<i64: 3>, groups = 2, "
            "low = #plait.shape<[1]>, high = #plait.shape<[1]>, dtype = #plait.dtype<i32>",
            {"1x2x4xi32 [[[1, 2, 3, 4], [5, 6, 7, 8]]]", "2x1x2xi32 [[[1, 10]], [[100, 1]]]"},
            "1x2x2xi32 [[[30, 2], [7, 600]]]"));
}

TEST_F(Ops, NormCentersOnlyOnRequest) {
  EXPECT_TRUE(gives("norm axes = array<i64: 0>, epsilon = 7.0, centered = true",
                    {"2xf32 [1.0, 7.0]"}, "2xf32 [-0.75, 0.75]"));
  EXPECT_TRUE(gives("norm axes = array<i64: 0>, epsilon = 39.0, centered = false",
                    {"2xf32 [1.0, 7.0]"}, "2xf32 [0.125, 0.875]"));
}

TEST_F(Ops, SoftmaxDoesNotOverflow) {
  EXPECT_TRUE(gives("softmax axis = 0", {"3xf32 [1000.0, 1000.0, " MINUS_INF32 "]"},
                    "3xf32 [0.5, 0.5, 0.0]"));
}

TEST_F(Ops, AMaskedRowOfAttentionIsNanOrZero) {
  // The first row's scores are 0 and log(3).
  std::array operands{"2x1xf32 2.0", "2x1xf32 [[0.0], [1.0]]", "2x1xf32 [[4.0], [8.0]]",
                      "2x2xf32 [[0.0, 0.0986123], [0.0, 0.0]]", "2x2xi1 [[1, 1], [0, 0]]"};
  std::string op = "attention scale = 0.5, fill = 0xFFF0000000000000 : f64, "
                   "dtype = #plait.dtype<f32>, zero_nans = ";
  EXPECT_TRUE(gives(op + "false", operands, "2x1xf32 [[7.0], [" NAN32 "]]", 1e-6));
  EXPECT_TRUE(gives(op + "true", operands, "2x1xf32 [[7.0], [0.0]]", 1e-6));
}

constexpr const char *kLookUp = R"(
  func.func @main(%at: tensor[n]i64 {plait.name = "ids"}, %unused: tensor[n]f32) -> tensor[n]f64 {
    %table = plait.parameter "table" <[5]> <f64>
    %found = plait.gather %table, %at {axis = 0} : (tensor[5]f64, tensor[n]i64) -> tensor[n]f64 loc("X")
    plait.require <3 - n> "too many ids" loc("Y")
    return %found : tensor[n]f64
  })";

std::vector<Tensor> lookUp(const Program &program, std::vector<int64_t> ids) {
  Tensor at(DType::I64, {std::ssize(ids)});
  llvm::copy(ids, at.as<int64_t>().begin());
  return interpret(program.main(), program.parameters, {{at, Tensor(DType::F32, at.sizes())}});
}

TEST(Interpreter, ReadsUnalignedParameters) {
  Program program = parseProgram(kLookUp);
  auto memory = std::make_shared<std::array<std::byte, 48>>();
  double numbers[] = {1, 2, 3, 4, 5};
  std::memcpy(memory->data() + 1, numbers, sizeof numbers);
  program.parameters.at("table") = Tensor(DType::F64, {5}, {memory, memory->data() + 1});
  EXPECT_EQ(lookUp(program, {3}).front().as<double>()[0], 4);
}

TEST(Interpreter, NamesTheNodeWithABadIndex) {
  EXPECT_EQ(errorOf([] { lookUp(parseProgram(kLookUp), {0, 9}); }),
            "node 'X': index 9 is out of range for an axis of size 5");
}

TEST(Interpreter, ChecksRequirementsBeforeAnythingRuns) {
  EXPECT_EQ(errorOf([] { lookUp(parseProgram(kLookUp), {9, 9, 9, 9}); }), "node 'Y': too many ids");
}

TEST(Interpreter, RefusesInputsThatDoNotFit) {
  Program program = parseProgram(kLookUp);
  auto errorFor = [&](std::vector<Tensor> inputs) {
    return errorOf([&] { interpret(program.main(), program.parameters, inputs); });
  };
  Tensor ids(DType::I64, {0}), floats(DType::F32, {2});
  EXPECT_EQ(errorFor({ids}), "the model takes 2 input(s), not 1");
  EXPECT_EQ(errorFor({floats, floats}), "input 'ids' must be i64[n], not f32[2]");
  EXPECT_EQ(errorFor({ids, floats}), "input 'input1' has n = 2, but it is 0 elsewhere");
}

} // namespace
} // namespace plait::test
