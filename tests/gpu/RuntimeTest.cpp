// runtime/cuda, over the fake driver.
#include "api/Compile.h"
#include "runtime/Model.h"
#include "runtime/cuda/CudaBackend.h"
#include "tests/gpu/Emulator.h"
#include "tests/gpu/FakeDriver.h"
#include "tests/support/Programs.h"

#include <future>
#include <gmock/gmock.h>

namespace plait::test {
namespace {

using emulator::machine;
using testing::HasSubstr;

constexpr const char *kLookup = R"(
  func.func @main(%i: tensor[n]i64) -> tensor[n, 100]f32 {
    %table = plait.parameter "table" <[10, 100]> <f32>
    %rows = plait.gather %table, %i {axis = 0}
        : (tensor[10, 100]f32, tensor[n]i64) -> tensor[n, 100]f32
    return %rows : tensor[n, 100]f32
  })";

class CudaRuntime : public testing::Test {
protected:
  CudaRuntime() { machine() = {}; }
  ~CudaRuntime() override {
    EXPECT_EQ(machine().liveHandles, 0);
    machine() = {};
  }

  static std::shared_ptr<const Model> load(const cuda::Driver &driver = emulator::fakeDriver()) {
    static const Executable executable =
        compile(parseProgram(kLookup), Target::cuda(90), {.backend = emulator::kernelBackend()});
    return std::make_shared<const Model>(
        executable, [&](const Executable &code) { return cuda::createBackend(code, driver); });
  }

  testing::AssertionResult runsRight(Context &context, int64_t size, uint64_t seed = 0) const {
    std::vector<Tensor> inputs = randomInputs(program, {{"n", size}}, seed);
    return agree(context.run(inputs)[0], interpret(program.main(), program.parameters, inputs)[0]);
  }

  Program program = parseProgram(kLookup);
};

TEST_F(CudaRuntime, ReplaysOneGraphOnNewInputs) {
  Context context(load());
  for (uint64_t seed = 0; seed < 5; ++seed)
    EXPECT_TRUE(runsRight(context, 7, seed));
  EXPECT_EQ(machine().graphs, 1);
  EXPECT_EQ(machine().graphLaunches, 4);
}

TEST_F(CudaRuntime, MakesNoGraphsAndFewAllocationsForSizesThatKeepGrowing) {
  Context context(load());
  for (int64_t size = 100; size < 150; ++size)
    EXPECT_TRUE(runsRight(context, size));
  EXPECT_EQ(machine().graphs, 0);
  EXPECT_LE(machine().allocations, 8);
}

TEST_F(CudaRuntime, DoesNotReplayAGraphWhoseBuffersHaveMoved) {
  Context context(load());
  for (int64_t size : {3, 3, 3000, 3, 3, 0, 0})
    EXPECT_TRUE(runsRight(context, size));
}

TEST_F(CudaRuntime, KeepsABoundedNumberOfGraphs) {
  Context context(load());
  for (int64_t run = 200; run > 1; --run)
    EXPECT_TRUE(runsRight(context, run / 2));
  EXPECT_GT(machine().graphs, 90);
  EXPECT_LT(machine().liveHandles, 30);
}

TEST_F(CudaRuntime, ContextsOnSeveralThreadsShareAModel) {
  std::shared_ptr<const Model> model = load();
  auto work = [&](int64_t size) {
    Context context(model);
    return std::ranges::all_of(std::views::iota(0, 20),
                               [&](int seed) -> bool { return runsRight(context, size, seed); });
  };
  std::future<bool> other = std::async(std::launch::async, work, 5);
  EXPECT_TRUE(work(9));
  EXPECT_TRUE(other.get());
}

TEST_F(CudaRuntime, ReportsABadIndexAndGoesOn) {
  Context context(load());
  Tensor index(DType::I64, {1});
  index.as<int64_t>()[0] = 12;
  EXPECT_THAT(errorOf([&] { context.run({&index, 1}); }),
              HasSubstr("index 12 is out of range for an axis of size 10"));
  EXPECT_TRUE(runsRight(context, 1));
}

TEST_F(CudaRuntime, ReportsTooLittleMemoryAndGoesOn) {
  machine().freeBytes = 100000;
  Context context(load());
  EXPECT_TRUE(runsRight(context, 5));
  EXPECT_EQ(errorOf([&] { return runsRight(context, 1000); }),
            "cannot allocate 400000 bytes on the GPU: out of memory");
  EXPECT_TRUE(runsRight(context, 5));
}

TEST_F(CudaRuntime, ReportsAFailedCaptureAndGoesOn) {
  cuda::Driver driver = emulator::fakeDriver();
  driver.cuLaunchKernel = [](auto... arguments) {
    static int calls = 0;
    return ++calls == 2 ? CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
                        : emulator::fakeDriver().cuLaunchKernel(arguments...);
  };
  Context context(load(driver));
  EXPECT_TRUE(runsRight(context, 5));
  EXPECT_EQ(errorOf([&] { return runsRight(context, 5); }),
            "cannot launch a kernel: CUDA error 701");
  EXPECT_TRUE(runsRight(context, 5));
}

TEST_F(CudaRuntime, SaysWhyAMachineCannotRunTheModel) {
  auto errorOn = [](const emulator::Machine &other) {
    machine() = other;
    return errorOf([] { load(); });
  };
  EXPECT_EQ(errorOn({.driverVersion = 11080}),
            "the NVIDIA driver is for CUDA 11.8, and Plait needs 12.0 or later");
  EXPECT_EQ(errorOn({.devices = 0}), "cannot use a GPU: no device");
  EXPECT_EQ(errorOn({.computeCapability = 86}),
            "the model was compiled for sm_90 or later, and the GPU is sm_86");
  EXPECT_EQ(errorOn({.freeBytes = 100}), "cannot allocate 4000 bytes on the GPU: out of memory");
}

TEST_F(CudaRuntime, SaysWhatIsWrongWithTheDriverLibrary) {
  EXPECT_THAT(errorOf([] { cuda::openDriver("libmissing.so"); }), HasSubstr("no NVIDIA driver"));
  EXPECT_THAT(errorOf([] { cuda::openDriver("libm.so.6"); }), HasSubstr("no cuCtxPopCurrent_v2"));
}

} // namespace
} // namespace plait::test
