#include "plait/compiler.hpp"

#include <deque>
#include <filesystem>
#include <fstream>
#include <future>
#include <gmock/gmock.h>
#include <random>
#include <sstream>

using namespace plait::compiler;
using namespace plait::runtime;
using testing::ElementsAre, testing::HasSubstr, testing::ThrowsMessage;

namespace {

namespace fs = std::filesystem;

constexpr DLDataType kFloat = kDType<float>;
constexpr std::string_view kAffine = R"(<ir_version: 10, opset_import: ["": 21]>
  affine (float[n, 2] x) => (float[n, 2] y) <float[2] w = {2, 3}> { t = Mul(x, w) y = Neg(t) })";

Program importText(std::string_view text, plait_import_options options = {}) {
  return Program::loadMemory(std::as_bytes(std::span(text)), "model.onnxtxt", options);
}

std::vector<float> runOn(const Model &model, std::vector<float> x, const Ints &sizes) {
  Tensor result = Context(model).run({Tensor::wrap(x.data(), sizes)}).at(0);
  return {result.elements<float>().begin(), result.elements<float>().end()};
}

auto refusal(const std::string &text) { return ThrowsMessage<Error>(HasSubstr(text)); }

fs::path scratch(const char *name) { return fs::path(testing::TempDir()) / name; }

TEST(Compiler, AProgramCompilesToAModelToMemoryAndToAFile) {
  std::ofstream(scratch("affine.onnxtxt")) << kAffine;
  Program program = Program::load(scratch("affine.onnxtxt"));
  program.compileToFile(scratch("affine.plait"));
  for (const Model &model : {program.compile(), Model::load(scratch("affine.plait")),
                             Model::loadMemory(program.compileToMemory().bytes())})
    EXPECT_THAT(runOn(model, {1, 2, 3, 4}, {2, 2}), ElementsAre(-2, -6, -6, -12));
}

TEST(Compiler, ImportOptionsChangeTheSignature) {
  plait_dim dim{"n", 3, 3};
  const char *output = "t";
  Model model = importText(kAffine, {.dims = &dim,
                                     .dim_count = 1,
                                     .outputs = &output,
                                     .output_count = 1,
                                     .io_precision = "f16"})
                    .compile();
  EXPECT_EQ(model.inputs()[0].sizes[0], 3);
  EXPECT_EQ(model.inputs()[0].dtype.bits, 16);
  EXPECT_STREQ(model.outputs()[0].name, "t");
}

TEST(Compiler, AContextKeepsAStateUntilItIsReset) {
  const char *state = "present=past";
  Model model = importText(R"(<ir_version: 10, opset_import: ["": 21]>
      f (float[n] x, float[m] past) => (float[] y, float[] present) {
        present = Concat<axis = 0>(past, x)  y = Neg(present) })",
                           {.states = &state, .state_count = 1, .max_length = 3})
                    .compile();
  Context context(model);
  float one[] = {1}, two[] = {2, 3};
  context.run({Tensor::wrap(one, {1})});
  EXPECT_THAT(context.run({Tensor::wrap(two, {2})}).at(0).elements<float>(),
              ElementsAre(-1, -2, -3));
  EXPECT_THAT([&] { context.run({Tensor::wrap(one, {1})}); }, refusal("room for a length of 3"));
  context.reset();
  EXPECT_THAT(context.run({Tensor::wrap(one, {1})}).at(0).elements<float>(), ElementsAre(-1));
  Tensor x = Tensor::wrap(one, {1}), y(kFloat, {1});
  EXPECT_THAT([&] { Engine().push(model, {x}, {y}); }, refusal("needs a context"));
}

constexpr std::string_view kCustom = R"(<ir_version: 10, opset_import: ["": 21, "my": 1]>
  f (float[n] x) => (float[] y) { t = my.Twice<note = "a\"b", by = [0.5]>(x)  y = Neg(t) })";

plait_status *joinWithItself(void *, plait_graph *graph, const plait_node *node) {
  Values both{node->inputs[0], node->inputs[0]};
  plait_argument arguments[] = {Argument(both), Argument(0)};
  return plait_graph_apply(graph, "concatenate", arguments, 2, node->outputs, node->output_count);
}

plait_status *repeatEach(void *config, const plait_call *call) {
  *static_cast<std::string *>(config) = call->config;
  const auto *x = static_cast<const float *>(call->inputs[0].data);
  for (int64_t i = 0; i < call->outputs[0].shape[0]; ++i)
    static_cast<float *>(call->outputs[0].data)[i] = x[i / 2];
  return x[0] < 0 ? plait_status_create(PLAIT_CALLBACK_FAILED, "it is negative") : nullptr;
}

TEST(CustomOp, MayBeTraced) {
  plait_custom_op op{"my.Twice", joinWithItself};
  Model model = importText(kCustom, {.custom_ops = &op, .custom_op_count = 1}).compile();
  EXPECT_THAT(runOn(model, {1, 2}, {2}), ElementsAre(-1, -2, -1, -2));
}

TEST(CustomOp, MayBeAFunctionThatAFileAsksForByName) {
  plait_custom_op op{"my.Twice", joinWithItself, nullptr, true};
  Buffer file = importText(kCustom, {.custom_ops = &op, .custom_op_count = 1}).compileToMemory();
  EXPECT_THAT([&] { Model::loadMemory(file.bytes()); }, refusal("the callback 'my.Twice'"));

  std::string config;
  plait_function function{"my.Twice", repeatEach, &config};
  Model model = Model::loadMemory(file.bytes(), {.functions = &function, .function_count = 1});
  EXPECT_THAT(runOn(model, {1, 2}, {2}), ElementsAre(-1, -1, -2, -2));
  EXPECT_EQ(config, R"({"by":[0.5],"note":"a\"b"})");
  EXPECT_THAT([&] { runOn(model, {-1}, {1}); }, refusal("it is negative"));
}

TEST(CustomOp, ThatFailsOrGivesNothingEndsTheImport) {
  auto importWith = [](auto trace) {
    plait_custom_op op{"my.Twice", trace};
    importText(kCustom, {.custom_ops = &op, .custom_op_count = 1});
  };
  auto fail = [](void *, plait_graph *, const plait_node *) {
    return plait_status_create(PLAIT_CALLBACK_FAILED, "not today");
  };
  auto idle = [](void *, plait_graph *, const plait_node *) -> plait_status * { return nullptr; };
  EXPECT_THAT([&] { importWith(+fail); }, refusal("not today"));
  EXPECT_THAT([&] { importWith(+idle); }, refusal("null"));
}

TEST(Compiler, AnInputThatDecidesAnAxisMustBeAConstant) {
  constexpr std::string_view kSum = R"(<ir_version: 10, opset_import: ["": 21]>
    sum (float[2, 2] x, int64[1] axes) => (float[] y) { y = ReduceSum(x, axes) })";
  EXPECT_THAT([&] { importText(kSum); }, refusal("pass it in `constants`"));
  int64_t axis = 1;
  Tensor axes = Tensor::wrap(&axis, {1});
  plait_constant constant{"axes", axes.get()};
  Program program = importText(kSum, {.constants = &constant, .constant_count = 1});
  EXPECT_THAT(runOn(program.compile(), {1, 2, 3, 4}, {2, 2}), ElementsAre(3, 7));
}

TEST(Compiler, PrintedIrImportsAgain) {
  Graph graph;
  std::string text = graph.finish({{"y", graph("square", graph.input("x", kFloat, {2}))}}).str();
  Program again = Program::loadMemory(std::as_bytes(std::span(text)), "again.mlir");
  EXPECT_THAT(runOn(again.compile(), {2, 3}, {2}), ElementsAre(4, 9));
}

TEST(Compiler, CodeForOtherMachinesCompilesToMemory) {
  Program program = importText(kAffine);
  EXPECT_THAT(program.compileToMemory({.target = "cuda", .arch = "sm_90"}).text(),
              HasSubstr(".target sm_90"));
  EXPECT_THAT([&] { program.compile({.cpu = "aarch64"}); }, refusal("aarch64"));
}

TEST(Compiler, DiagnosticsReachTheCallback) {
  std::vector<std::string> heard[3];
  auto listen = [&](plait_diagnostic_kind kind, std::string_view message) {
    heard[kind].emplace_back(message);
  };
  Program program = importText(kAffine, {.diagnostics = reportTo(listen)});
  program.compile({.diagnostics = reportTo(listen)});
  EXPECT_THAT([&] { program.compile({.precision = "f8", .diagnostics = reportTo(listen)}); },
              refusal("not 'f8'"));
  EXPECT_THAT(heard[PLAIT_DIAGNOSTIC_PROGRESS], testing::IsSupersetOf({"import", "fuse", "link"}));
  EXPECT_THAT(heard[PLAIT_DIAGNOSTIC_REMARK], ElementsAre(HasSubstr("1 kernel")));
  EXPECT_THAT(heard[PLAIT_DIAGNOSTIC_ERROR], ElementsAre(HasSubstr("not 'f8'")));
}

TEST(Compiler, BadSourcesAreRefusedByName) {
  EXPECT_THAT([] { Program::load("missing.onnx"); }, refusal("missing.onnx"));
  EXPECT_THAT([] { Program::loadMemory({}); }, refusal("not an ONNX model"));
  EXPECT_THAT([] { importText(kAffine.substr(0, 80)); }, refusal("not ONNX text"));
}

TEST(Compiler, NullPointersAreRefused) {
  plait_program *program = nullptr;
  plait_buffer *buffer = nullptr;
  plait_value *value = nullptr;
  plait_import_options options{.size = sizeof options, .dim_count = 1};
  Graph graph;
  Program affine = importText(kAffine);
  for (plait_status *status : {
           plait_program_import(nullptr, nullptr, &program),
           plait_program_import("a.onnx", nullptr, nullptr),
           plait_program_import("a.onnx", &options, &program),
           plait_program_import_memory(nullptr, 4, nullptr, nullptr, &program),
           plait_program_print(nullptr, &buffer),
           plait_program_compile_to_file(affine.get(), nullptr, nullptr),
           plait_program_compile_to_memory(nullptr, nullptr, &buffer),
           plait_program_compile(affine.get(), nullptr, nullptr),
           plait_graph_create(nullptr),
           plait_graph_input(graph.get(), nullptr, kFloat, nullptr, nullptr, 0, &value),
           plait_graph_constant(graph.get(), nullptr, nullptr, &value),
           plait_graph_apply(graph.get(), "exp", nullptr, 1, &value, 1),
           plait_graph_tie(graph.get(), nullptr, 0),
           plait_graph_finish(nullptr, nullptr, nullptr, 0, &program),
           plait_value_type(nullptr, nullptr),
       })
    EXPECT_THAT([&] { check(status); }, refusal("is null"));
  EXPECT_TRUE(!program && !buffer && !value);
}

TEST(Compiler, ThreadsCompileOneProgramAtOnce) {
  Program program = importText(kAffine);
  std::vector<std::future<std::vector<float>>> results(4);
  for (auto &result : results)
    result =
        std::async(std::launch::async, [&] { return runOn(program.compile(), {1, 1}, {1, 2}); });
  for (auto &result : results)
    EXPECT_THAT(result.get(), ElementsAre(-2, -3));
}

TEST(Tracing, SymbolicSizesPassAsValues) {
  Graph graph;
  Value x = graph.input("x", kFloat, {"n", 2});
  Value flat = graph("reshape", x, Values{graph("multiply", graph("size", x, 0), 2)});
  EXPECT_STREQ(typeOf(flat).symbols[0], "2*n");
  Model model = graph.finish({{"y", graph("cumsum", flat, 0)}}).compile();
  EXPECT_THAT(runOn(model, {1, 2, 3, 4}, {2, 2}), ElementsAre(1, 3, 6, 10));
}

TEST(Tracing, AConvolutionTakesItsOptionalArguments) {
  Graph graph;
  std::vector<float> taps{1, 10};
  Value weights = graph.constant(Tensor::wrap(taps.data(), {1, 1, 2}));
  taps[0] = 0; // The graph has a copy.
  Value y = graph("conv", graph.input("x", kFloat, {1, 1, 4}), weights, Ints{2}, Ints{1});
  EXPECT_THAT(runOn(graph.finish({{"y", y}}).compile(), {1, 2, 3, 4}, {1, 1, 4}),
              ElementsAre(10, 32, 4));
}

TEST(Tracing, AGradientPassesThroughAScan) {
  Graph graph;
  Value x = graph("watch", graph.input("x", kFloat, {3}));
  Body step{1, [&](const Values &v) { return Values{graph("multiply", v[0], v[1])}; }};
  Value product = graph("scan", step, Values{graph("full", Ints{}, 1, kFloat)}, Values{x});
  Model model = graph.finish({{"dx", graph("gradient", product, Values{x})}}).compile();
  EXPECT_THAT(runOn(model, {2, 3, 4}, {3}), ElementsAre(12, 8, 6));
}

TEST(Tracing, ALoopRunsUntilItsTestFails) {
  Graph graph;
  Body test{1, [&](const Values &v) { return Values{graph("less", v[0], 100)}; }};
  Body twice{1, [&](const Values &v) { return Values{graph("add", v[0], v[0])}; }};
  Value y = graph("while", test, twice, Values{graph.input("x", kFloat, {})});
  EXPECT_THAT(runOn(graph.finish({{"y", y}}).compile(), {3}, {}), ElementsAre(192));
}

TEST(Tracing, MisuseIsRefusedAndLeavesTheGraphUsable) {
  Graph graph, other;
  Value x = graph.input("x", kFloat, {}), leaked = nullptr;
  Body leak{1, [&](const Values &) { return Values{leaked = graph("exp", x)}; }};
  Body fail{1, [](const Values &) -> Values { throw std::runtime_error("the body's own"); }};
  Body finish{1, [&](const Values &) { return graph.finish({}), Values{x}; }};
  EXPECT_THAT([&] { graph("frobnicate", x); }, refusal("no op 'frobnicate'"));
  EXPECT_THAT([&] { graph("sum", x, 1.5); }, refusal("sum(x: value, axes: ints, keep_dims?"));
  EXPECT_THAT([&] { graph("exp", x, x); }, refusal("exp(x: value)"));
  EXPECT_THAT([&] { graph.apply("exp", {x}, 2); }, refusal("1 result(s) here, not 2"));
  EXPECT_THAT([&] { other("exp", x); }, refusal("another graph"));
  EXPECT_THAT([&] { graph("cond", x, leak, fail, Values{}); }, refusal("the body's own"));
  EXPECT_THAT([&] { graph("exp", leaked); }, refusal("outside the body"));
  EXPECT_THAT([&] { graph("cond", x, finish, leak, Values{}); }, refusal("cannot finish"));
  Program program = graph.finish({{"y", graph("negative", x)}});
  EXPECT_THAT([&] { graph("exp", x); }, refusal("finished"));
  EXPECT_THAT(runOn(program.compile(), {3}, {}), ElementsAre(-3));
}

TEST(Tracing, AnotherThreadIsRefusedDuringACall) {
  Graph graph;
  Value x = graph.input("x", kFloat, {});
  Body meddle{1, [&](const Values &) {
                return Values{
                    std::async(std::launch::async, [&] { return graph("exp", x); }).get()};
              }};
  EXPECT_THAT([&] { graph("cond", x, meddle, meddle, Values{}); }, refusal("another thread"));
}

/// Arguments of the kinds that a signature names, with values that seldom make sense.
class RandomArguments {
public:
  explicit RandomArguments(Graph &graph) {
    for (const std::vector<Graph::Size> &shape : std::vector<std::vector<Graph::Size>>{
             {}, {2}, {0}, {2, 2}, {"n", 2}, {1, 2, 2}, {1, 2, 2, 2}})
      for (DLDataType dtype : {kFloat, kFloat, kDType<int64_t>, kDType<bool>})
        values.push_back(graph.input(std::to_string(values.size()).c_str(), dtype, shape));
  }

  std::vector<Argument> fitting(const std::string &signature) {
    std::vector<Argument> arguments;
    std::istringstream parameters(signature.substr(0, signature.find(')')));
    for (std::string parameter; std::getline(parameters, parameter, ',');) {
      bool isLeftOut = parameter.find('?') != std::string::npos && random() % 2;
      arguments.push_back(isLeftOut ? Argument() : of(parameter.substr(parameter.find(": ") + 2)));
    }
    return arguments;
  }

private:
  template <typename List> const List::value_type &pick(const List &list) {
    return list[random() % list.size()];
  }

  Argument of(const std::string &kind) {
    if (kind == "value" || kind == "operand")
      return pick(values);
    if (kind == "values")
      return lists.emplace_back(random() % 3, pick(values));
    if (kind == "ints" || kind == "shape")
      return pick(ints);
    if (kind == "string")
      return pick(std::array{"", "ij->j", "...,...", "add", "linear"});
    if (kind == "dtype")
      return kFloat;
    return kind == "body" ? Argument(pick(bodies))
                          : Argument(pick(Ints{-3, -1, 0, 0, 1, 1, 2, INT64_MAX, INT64_MIN}));
  }

  std::mt19937 random;
  Values values;
  std::deque<Values> lists;
  std::vector<Ints> ints{{}, {0}, {1}, {-1}, {2}, {1, 0}, {1, 1}, {2, 2}, {0, -2}, {INT64_MAX}};
  std::vector<Body> bodies{{0, [](const Values &) { return Values{}; }},
                           {1, [](const Values &given) { return Values{given.at(0)}; }}};
};

TEST(Tracing, AnyArgumentsGiveAResultOrAStatus) {
  plait_buffer *text = nullptr;
  check(plait_graph_list_ops(&text));
  std::istringstream lines{std::string(Buffer(text).text())};
  int ops = 0, accepted = 0;
  for (std::string signature; std::getline(lines, signature); ++ops) {
    Graph graph;
    RandomArguments random(graph);
    for (int attempt = 0; attempt < 200; ++attempt)
      try {
        graph.apply(signature.substr(0, signature.find('(')).c_str(), random.fitting(signature), 1);
        ++accepted;
      } catch (const Error &error) {
        EXPECT_NE(error.code(), PLAIT_INTERNAL) << signature << ": " << error.what();
        EXPECT_THAT(error.what(), testing::Not(HasSubstr("do not fit " + signature)));
      }
  }
  EXPECT_GT(ops, 100);
  EXPECT_GT(accepted, 50 * ops);
}

} // namespace
