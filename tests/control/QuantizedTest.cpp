// Codes cover their whole range, so that a sum which saturates or a sign which is lost would show.
#include "tests/control/Fixture.h"
#include "tests/gpu/Emulator.h"

#include <gmock/gmock.h>

namespace plait::test {
namespace {

using testing::HasSubstr;

struct Machine {
  const char *name;
  Runner runner;
};

std::vector<Machine> machines() {
  // LLVM splits wide vectors, and products of bytes are written out, so any machine runs these.
  Target wide = Target::cpu(Isa::Avx512Vnni), bytes = Target::cpu(Isa::Avx2Vnni);
  wide.isa = bytes.isa = Isa::Avx2;
  bytes.l2Bytes = 32 << 10;
  return {{"ThisMachine", {}},
          {"WideVnni", {wide}},
          {"VnniWithASmallCache", {bytes}},
          {"EmulatedGpu",
           {Target::cuda(80), {.backend = emulator::kernelBackend()}, emulator::createBackend}}};
}

/// How a tensor is quantized.
struct Scheme {
  DType dtype;
  Ints blocks = {};                          ///< By default one.
  std::optional<double> zero = std::nullopt; ///< By default each block has its own.
  int64_t bits = 8;
  DType real = DType::F32;
};

class Quantized : public testing::TestWithParam<Machine> {
protected:
  static Tensor codes(const Scheme &scheme, const Ints &sizes) {
    Random random(sizes.size());
    Numbers numbers(countElements(sizes));
    int64_t span = int64_t{1} << scheme.bits, lowest = isSigned(scheme.dtype) ? -span / 2 : 0;
    for (double &number : numbers) {
      bool isExtreme = random.oneIn(2);
      number =
          lowest + (isExtreme ? random.between(0, 1) * (span - 1) : random.between(0, span - 1));
    }
    return reference::write(scheme.dtype, sizes, numbers);
  }

  static Array expand(Array x, const Scheme &scheme) {
    Graph &graph = x.graph();
    Ints blocks = scheme.blocks.empty() ? Ints(x.rank(), 1) : scheme.blocks;
    Numbers scales(countElements(blocks), 1);
    for (auto [i, scale] : llvm::enumerate(scales))
      scale = isFloat(scheme.real) ? (i % 7 + 1) / 1024.0 : 1;
    Tensor zeros =
        scheme.zero ? reference::write(scheme.dtype, blocks, Numbers(scales.size(), *scheme.zero))
                    : codes(scheme, blocks);
    return dequantize(x, graph.constant(reference::write(scheme.real, blocks, scales)),
                      graph.constant(zeros), scheme.bits);
  }

  static Array weights(Graph &graph, const Scheme &scheme, const Ints &sizes) {
    return expand(graph.constant(codes(scheme, sizes)), scheme);
  }

  /// Returns the executable, after comparing it with the interpreter for each value of `n`.
  static Executable check(const Example &example, const Ints &sizes = {0}) {
    const Runner &on = GetParam().runner;
    Executable executable = compile(example.trace(), on.target, on.options);
    Context context(std::make_shared<const Model>(executable, on.backend), on.threads);
    Random random(0);
    for (int64_t n : sizes) {
      Tensors inputs;
      for (const auto &[shape, dtype] : example.inputs) {
        Ints fixed = evaluate(shape, {{"n", n}});
        inputs.push_back(bytesOf(dtype) == 1 ? codes({dtype}, fixed)
                                             : randomTensor(dtype, fixed, random));
      }
      EXPECT_TRUE(agree(context.run(inputs)[0], interpret(example.trace(), inputs)[0])) << n;
    }
    return executable;
  }

  static bool isCpu() { return GetParam().runner.target.device == Device::Cpu; }

  static void expectStoredIn(const Executable &executable, size_t bytes) {
    size_t total = 0;
    for (const Tensor &weight : executable.weights)
      total += weight.bytes().size();
    EXPECT_LT(4 * total, 5 * bytes);
  }
};
INSTANTIATE_TEST_SUITE_P(On, Quantized, testing::ValuesIn(machines()),
                         [](const auto &info) { return info.param.name; });

TEST_P(Quantized, ProductsOfIntegersAreExact) {
  for (DType left : {DType::U8, DType::I8})
    for (Scheme right : {Scheme{DType::I8, {}, 0}, {DType::U8, {}, 128}, {DType::U8, {1, 19}}}) {
      right.real = DType::I32;
      check({{{{kN, 67}, left}},
             [&](const Arrays &x) {
               return Arrays{matmul(expand(x[0], {.dtype = left, .real = DType::I32}),
                                    weights(x[0].graph(), right, {67, 19}))};
             }},
            {0, 1, 13});
    }
}

TEST_P(Quantized, LargeIntegerWeightsStayBytes) {
  for (Scheme right : {Scheme{DType::I8, {330, 1}, 0}, {DType::U8, {}, 117}}) {
    Executable executable =
        check({{{{kN, 254}, DType::U8}},
               [&](const Arrays &x) {
                 Array w = transpose(weights(x[0].graph(), right, {330, 254}), {1, 0});
                 return Arrays{matmul(expand(x[0], {DType::U8}), w)};
               }},
              {1, 3, 4, 15});
    expectStoredIn(executable, 330 * 254);
    if (isCpu())
      EXPECT_THAT(executable.debugInfo, HasSubstr("integers to a lane"));
  }
}

TEST_P(Quantized, BothOperandsMayBeInputs) {
  check({{{{3, kN, 10}, DType::U8}, {{3, 10, kN}, DType::I8}},
         [](const Arrays &x) {
           return Arrays{matmul(expand(x[0], {DType::U8}), expand(x[1], {DType::I8, {}, 0}))};
         }},
        {1, 21});
}

TEST_P(Quantized, ConvolutionsPadWithRealZeros) {
  struct Case {
    int64_t channels, outputs, taps, stride, groups;
  };
  for (auto [channels, outputs, taps, stride, groups] : {Case{3, 16, 5, 2, 1},
                                                         {32, 24, 3, 1, 1},
                                                         {16, 40, 1, 1, 1},
                                                         {10, 10, 3, 1, 10},
                                                         {16, 32, 3, 1, 2},
                                                         {14, 16, 3, 2, 2}})
    check({{{{2, channels, 9, 10}, DType::U8}}, [&](const Arrays &x) {
             Array w = weights(x[0].graph(), {DType::I8, {outputs, 1, 1, 1}, 0},
                               {outputs, channels / groups, taps, taps});
             Window window = windowOf(w);
             window.strides = {stride, stride};
             window.padding = {{taps / 2, 1}, {taps / 2, 0}};
             return Arrays{conv(expand(x[0], {DType::U8, {}, 77}), w, window, groups)};
           }});
}

TEST_P(Quantized, WinogradsTilesAreExact) {
  if (!isCpu())
    GTEST_SKIP() << "only a CPU has such tiles";
  // With these zeros every difference has one sign, so the sums are as large as they get.
  for (Ints sizes : {Ints{1, 63, 12, 14}, {1, 400, 7, 8}}) {
    Executable executable =
        check({{{Shape(sizes.begin(), sizes.end()), DType::U8}}, [&](const Arrays &x) {
                 Array w = weights(x[0].graph(), {DType::I8, {}, 127, 8, DType::I32},
                                   {40, sizes[1], 3, 3});
                 Window window = windowOf(w);
                 window.padding = {{1, 1}, {1, 1}};
                 return Arrays{conv(expand(x[0], {DType::U8, {}, 0, 8, DType::I32}), w, window)};
               }});
    EXPECT_THAT(executable.kernels, testing::Contains(HasSubstr("winograd")));
  }
}

TEST_P(Quantized, BlocksOfWeightsAreExpandedAsTheyAreRead) {
  constexpr int64_t kDepth = 160, kColumns = 270;
  for (Scheme scheme : {Scheme{DType::U8, {kColumns, 5}, 8, 4},
                        {DType::U8, {kColumns, 10}, std::nullopt, 4},
                        {DType::I8, {kColumns, 1}, 0, 4},
                        {DType::U8, {kColumns, 2}},
                        {DType::I8, {1, 1}, 0}}) {
    Executable executable = check({{{{kN, kDepth}}},
                                   [&](const Arrays &x) {
                                     Array w = weights(x[0].graph(), scheme, {kColumns, kDepth});
                                     return Arrays{relu(matmul(x[0], transpose(w, {1, 0})))};
                                   }},
                                  {1, 2, 3, 4, 9});
    expectStoredIn(executable,
                   kDepth * kColumns * scheme.bits / 8 + 6 * countElements(scheme.blocks));
  }
}

TEST_P(Quantized, OnlyTheLowBitsOfNarrowCodesCount) {
  check({{{{1, 256}}}, [](const Arrays &x) {
           Array bytes = x[0].graph().constant(codes({DType::I8}, {256, 200}));
           return Arrays{matmul(x[0], expand(bytes, {DType::I8, {}, 0, 4}))};
         }});
}

TEST_P(Quantized, QuantizingAgainKeepsItsTies) {
  check({{{{256}, DType::U8}}, [](const Arrays &x) {
           Graph &graph = x[0].graph();
           Array real = dequantize(x[0], full(graph, {1}, 0.0235, DType::F32),
                                   full(graph, {1}, 0, DType::U8));
           return Arrays{astype(round(real / 0.047), DType::U8)};
         }});
}

TEST_P(Quantized, ATableIsLookedUpAsCodes) {
  for (int64_t bits : {4, 8}) {
    Executable executable =
        check({{{{5}, DType::U8}}, [&](const Arrays &x) {
                 Array table =
                     weights(x[0].graph(), {DType::I8, {700, 2}, std::nullopt, bits}, {700, 64});
                 return Arrays{take(table, astype(x[0], DType::I64), 0)};
               }});
    expectStoredIn(executable, 700 * (8 * bits + 12));
  }
}

TEST(Vnni, MultipliesBytesWithOneInstruction) {
  for (Isa isa : {Isa::Avx2Vnni, Isa::Avx512Vnni}) {
    Program program = parseProgram(R"(
      func.func @main(%a: tensor[12, 64]u8, %b: tensor[64, 64]i8) -> tensor[12, 64]i32 {
        %0 = plait.matmul %a, %b {dtype = #plait.dtype<i32>}
            : (tensor[12, 64]u8, tensor[64, 64]i8) -> tensor[12, 64]i32
        return %0 : tensor[12, 64]i32 })");
    std::atomic<bool> isUsed = false;
    CompileOptions options;
    options.observers.push_back({.code = [&](const std::string &name, std::string_view text) {
      if (name.ends_with(".s") && llvm::StringRef(text).contains("vpdpbusd"))
        isUsed = true;
    }});
    compile(std::move(program), Target::cpu(isa), options);
    EXPECT_TRUE(isUsed);
  }
}

} // namespace
} // namespace plait::test
