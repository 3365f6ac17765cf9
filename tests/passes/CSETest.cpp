// Walks every attribute of every registered op, so that a new op needs no new test.
#include "ir/Dialect.h"
#include "passes/Passes.h"
#include "tests/support/Programs.h"

#include "mlir/AsmParser/AsmParser.h"

namespace plait::test {
namespace {

/// Two values of each kind of attribute, as alike as they can be.
constexpr std::array<const char *, 2> kValues[] = {
    {"1", "-1"},
    {"0 : i32", "1 : i32"},
    {"false", "true"},
    {"0.0", "-0.0"},
    {R"("a")", R"("b")"},
    {"@a", "@b"},
    {"array<i64: 0, 1>", "array<i64: 1, 0>"},
    {"dense<0.0> : tensor<f32>", "dense<-0.0> : tensor<f32>"},
    {"#plait.expr<m>", "#plait.expr<n>"},
    {"#plait.shape<[m, n]>", "#plait.shape<[n, m]>"},
    {"#plait.dtype<f16>", "#plait.dtype<bf16>"},
};

/// The lengths of an op's lists of operands are listed among its attributes, but are not one.
SmallVector<mlir::StringAttr> attributesOf(mlir::RegisteredOperationName name) {
  return llvm::filter_to_vector(name.getAttributeNames(), [](mlir::StringAttr attribute) {
    return attribute != "operandSegmentSizes";
  });
}

/// Gives the attribute the first or second of two values of its kind. An op holds no other kind.
void setAttribute(Operation *op, mlir::StringAttr attribute, bool second) {
  for (const auto &values : kValues)
    if (op->setAttr(attribute, mlir::parseAttribute(values[second], op->getContext()));
        op->getAttr(attribute))
      return;
  FAIL() << "kValues has nothing for this kind of attribute";
}

/// How many of two ops remain, if they agree in everything but perhaps `changed`. Their operands
/// and types are placeholders, the same for both, so that only an attribute can tell them apart.
int64_t countAfterCSE(mlir::func::FuncOp function, mlir::RegisteredOperationName name,
                      mlir::StringAttr changed) {
  mlir::OwningOpRef<mlir::func::FuncOp> copy = function.clone();
  Operation *terminator = copy->front().getTerminator();
  mlir::OpBuilder builder(terminator);
  for (bool second : {false, true}) {
    mlir::OperationState state(copy->getLoc(), name);
    if (!name.hasTrait<mlir::OpTrait::ZeroResults>())
      state.addTypes(copy->getArgumentTypes());
    Operation *op = builder.create(state);
    for (mlir::StringAttr attribute : attributesOf(name))
      setAttribute(op, attribute, second && attribute == changed);
    terminator->insertOperands(0, op->getResults());
  }
  eliminateCommonSubexpressions(*copy, Target());
  return std::ssize(copy->front().getOperations()) - 1;
}

TEST(CSE, OpsMergeExactlyWhenEveryAttributeIsEqual) {
  Program program = parseProgram("func.func @main(%x: tensor[]f32) { return }");
  int64_t walked = 0;
  for (auto name : program.context->getRegisteredOperationsByDialect("plait"))
    for (mlir::StringAttr attribute : attributesOf(name)) {
      SCOPED_TRACE(name.getStringRef().str() + " " + attribute.str());
      EXPECT_EQ(countAfterCSE(program.main(), name, attribute), 2);
      EXPECT_EQ(countAfterCSE(program.main(), name, nullptr),
                name.getStringRef() == "plait.bind" ? 2 : 1);
      ++walked;
    }
  EXPECT_GT(walked, 0);
}

} // namespace
} // namespace plait::test
