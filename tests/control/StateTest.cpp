#include "ir/Dialect.h"
#include "ir/Ties.h"
#include "tests/control/Fixture.h"

#include <gmock/gmock.h>

namespace plait::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

const Expr kBatch = Expr::symbol("batch");

/// Attends to its cache, and counts its tokens.
Program traceDecoder() {
  Graph graph;
  Array x = graph.input("x", DType::F32, {kBatch, 2, kN, 8});
  Array count = graph.input("old.count", DType::I64, {kBatch});
  auto append = [&](const std::string &name, Array more) {
    return concatenate(
        {graph.input("old." + name, DType::F32, {kBatch, 2, Expr::symbol(name), 8}), more}, 2);
  };
  Array keys = append("keys", x * 0.5), values = append("values", x + 1);
  return graph.finish({{"y", attention(x, keys, values)},
                       {"new.keys", keys},
                       {"new.values", values},
                       {"new.count", count + kN},
                       {"seen", count}});
}

Program keeping(Program program, std::vector<std::string> states, std::optional<int64_t> length) {
  LoadOptions options;
  options.states = std::move(states);
  options.maxLength = length;
  specialize(program, options);
  return program;
}

class KeptState : public OnEachDevice {
protected:
  Executable executable =
      compile(keeping(traceDecoder(), {"new.*=old.*"}, 12), runner().target, runner().options);
  std::shared_ptr<const Model> model = std::make_shared<const Model>(executable, runner().backend);
  Context context{model};
  Random random{0};

  Tensors tokens(int64_t batch, int64_t count) {
    return {randomTensor(DType::F32, {batch, 2, count, 8}, random)};
  }

  /// Beside the plain model, whose outputs are fed back by hand.
  void generate(int64_t batch, const Ints &counts) {
    Tensor none(DType::F32, {batch, 2, 0, 8});
    Tensors state{vectorOf(Numbers(batch), DType::I64), none, none};
    for (int64_t count : counts) {
      Tensors x = tokens(batch, count);
      Tensors plain = interpret(traceDecoder(), Tensors{x[0], state[0], state[1], state[2]});
      Tensors kept = context.run(x);
      EXPECT_TRUE(agree(kept.at(0), plain[0]));
      EXPECT_TRUE(agree(kept.at(1), plain[4]));
      state = {plain[3], plain[1], plain[2]};
    }
  }
};
INSTANTIATE_TEST_SUITE_P(On, KeptState, testing::Values(Device::Cpu, Device::Cuda));

TEST_P(KeptState, ServesPrefillAndDecodingUntilItIsReset) {
  generate(1, {5, 1, 1, 0, 1, 4});
  context.reset();
  generate(3, {1, 1, 7});
}

TEST_P(KeptState, BelongsToOneContext) {
  context.run(tokens(1, 3));
  EXPECT_THAT(numbersOf(Context(model).run(tokens(1, 1))[1]), ElementsAre(0));
  EXPECT_THAT(numbersOf(context.run(tokens(1, 1))[1]), ElementsAre(3));
}

TEST_P(KeptState, IsLeftAsItWasByARefusal) {
  context.run(tokens(2, 10));
  EXPECT_THAT(errorOf([&] { context.run(tokens(2, 3)); }), HasSubstr("room for a length of 12"));
  EXPECT_THAT(errorOf([&] { context.run(tokens(1, 1)); }), HasSubstr("reset it"));
  EXPECT_THAT(numbersOf(context.run(tokens(2, 2))[1]), Each(10));
}

TEST(State, IsNeverCopied) {
  Program program = keeping(traceDecoder(), {"new.*=old.*"}, 1 << 20);
  LoadOptions oneToken;
  oneToken.dims = {{"batch", 1}, {"n", 1}};
  specialize(program, oneToken);
  int writers = 0; // Of a whole cache.
  CompileOptions options;
  options.observers.push_back({.afterPass = [&](const Snapshot &snapshot) {
    writers = 0;
    snapshot.program.main().walk([&](KernelOp kernel) {
      if (typeOf(kernel.getResult(0)).getCount() == 16 << 20) {
        EXPECT_FALSE(kernel.getOps<ScatterOp>().empty());
        writers += static_cast<int>(overwrittenOperands(kernel).size());
      }
    });
  }});
  compile(std::move(program), Target::host(), options);
  EXPECT_EQ(writers, 2);
}

TEST(State, ThatCannotBeKeptIsRefusedWithTheReason) {
  auto refusal = [](std::vector<std::string> states, std::optional<int64_t> length = 8) {
    return errorOf([&] { keeping(traceDecoder(), states, length); });
  };
  EXPECT_THAT(refusal({"new.*"}), HasSubstr("OUTPUT=INPUT"));
  EXPECT_THAT(refusal({"newer.*=old.*"}), HasSubstr("matches no output"));
  EXPECT_THAT(refusal({"new.*=older.*"}), HasSubstr("no input 'older.keys'"));
  EXPECT_THAT(refusal({"new.*=old.*"}, std::nullopt), HasSubstr("needs a maximum length"));
  EXPECT_THAT(refusal({"new.count=old.count"}), HasSubstr("no state grows"));
  EXPECT_THAT(refusal({"new.keys=old.values"}), HasSubstr("cannot be kept in place"));
  EXPECT_THAT(refusal({"new.*=old.*", "seen=old.count"}), HasSubstr("in two states"));
}

} // namespace
} // namespace plait::test
