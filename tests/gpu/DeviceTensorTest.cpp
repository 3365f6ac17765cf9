// The C API and the engine with tensors on the GPU, over the fake driver.
#include "api/Compile.h"
#include "runtime/cuda/Gpu.h"
#include "tests/gpu/Emulator.h"
#include "tests/gpu/FakeDriver.h"
#include "tests/runtime/Handles.h"
#include "tests/support/Programs.h"

#include <future>
#include <gmock/gmock.h>

namespace plait::runtime {
namespace {

using emulator::machine;
using testing::ElementsAre;

constexpr const char *kDouble = R"(
  func.func @main(%x: tensor[m, n]f32) -> tensor[m, n]f32 {
    %y = plait.add %x, %x : tensor[m, n]f32
    return %y : tensor[m, n]f32
  })";

/// The fake GPU's memory is the host's, so a test sees what work on streams has really been done.
class DeviceTensors : public testing::Test {
protected:
  static void TearDownTestSuite() { EXPECT_EQ(machine().liveHandles, 0); }

  static const cuda::Driver &installDriver() {
    static const cuda::Driver driver = emulator::fakeDriver();
    machine() = {.liveHandles = machine().liveHandles};
    cuda::replaceSystemDriver(driver);
    return driver;
  }

  static const Executable &doubling() {
    static const Executable executable = compile(test::parseProgram(kDouble), Target::cuda(90),
                                                 {.backend = emulator::kernelBackend()});
    return executable;
  }

  static std::span<float> memoryOf(const Tensor &tensor) {
    return {static_cast<float *>(tensor.view().data),
            static_cast<size_t>(countElements(tensor.sizes()))};
  }
  static Tensor zeros(const std::vector<int64_t> &sizes) {
    Tensor tensor(kDType<float>, sizes, kGpu);
    std::ranges::fill(memoryOf(tensor), 0);
    return tensor;
  }

  /// It happens only when the stream is waited for.
  void enqueueFill(const Tensor &tensor, const std::vector<float> &elements, void *on) const {
    cuda::Gpu::Scope own(gpu);
    gpu.upload(tensor.view().data, std::as_bytes(std::span(elements)), static_cast<CUstream>(on));
  }

  cuda::Gpu gpu{installDriver()};
  cuda::Owned<CUstream> stream = (cuda::Gpu::Scope(gpu), gpu.createStream());
  Model model = loadModel(doubling());
  Context context{model};
  Tensor x = zeros({2, 2}), y = zeros({2, 2});
};

TEST_F(DeviceTensors, AreUsedWhereTheyAre) {
  std::ranges::copy(std::vector{1, 2, 3, 4}, memoryOf(x).begin());
  context.runInto({zeros({0, 2})}, {zeros({0, 2})});
  int64_t allocations = machine().allocations;
  context.runInto({x}, {y});
  EXPECT_THAT(memoryOf(y), ElementsAre(2, 4, 6, 8));
  EXPECT_EQ(machine().allocations, allocations);
}

TEST_F(DeviceTensors, AreReadAfterWhatIsOnTheCallersStream) {
  for (void *callers : {static_cast<void *>(stream.get()), static_cast<void *>(nullptr)})
    for (float value : {1, 2, 3}) {
      enqueueFill(x, std::vector(4, value), callers);
      context.runInto({x}, {y}, callers);
      EXPECT_THAT(memoryOf(y), testing::Each(2 * value));
    }
  EXPECT_EQ(machine().graphLaunches, 5);
}

TEST_F(DeviceTensors, GiveOutputsOnTheGpuThatOutliveTheModel) {
  enqueueFill(x, {1, 2, 3, 4}, nullptr);
  Tensor output = Context(loadModel(doubling())).run({x})[0];
  EXPECT_EQ(output.view().device.device_type, kDLCUDA);
  EXPECT_THAT(memoryOf(output), ElementsAre(2, 4, 6, 8));
}

TEST_F(DeviceTensors, MayBeStridedOrUnaligned) {
  Tensor from = zeros({8}), to = zeros({9});
  enqueueFill(from, {0, 1, 2, 3, 4, 5, 6, 7}, nullptr);
  auto twice = [&](const std::vector<int64_t> &strides, uint64_t offset) {
    context.runInto({stridedOver<float>(from.view().data, {2, 2}, strides, offset, kGpu)}, {y});
    return memoryOf(y);
  };
  EXPECT_THAT(twice({2, 1}, 4), ElementsAre(2, 4, 6, 8));
  EXPECT_THAT(twice({1, 4}, 0), ElementsAre(0, 8, 2, 10));
  EXPECT_THAT(twice({-3, 0}, 28), ElementsAre(14, 14, 8, 8));
  context.runInto({y}, {stridedOver<float>(to.view().data, {2, 2}, {2, 5}, 4, kGpu)});
  EXPECT_THAT(memoryOf(to), ElementsAre(0, 28, 0, 16, 0, 0, 28, 0, 16));
}

TEST_F(DeviceTensors, MixWithStridedTensorsOnTheHost) {
  float host[] = {1, 2, 3, 4};
  context.runInto({stridedOver<float>(host, {2, 2}, {1, 2})}, {y});
  context.runInto({y}, {Tensor::wrap(host, {2, 2})});
  EXPECT_THAT(host, ElementsAre(4, 12, 8, 16));
}

TEST_F(DeviceTensors, EndACallbackOnlyWhenItsStreamDoes) {
  Engine engine;
  engine.push([&](void *own) { enqueueFill(x, {1, 2, 3, 4}, own); }, {}, {x});
  engine.push(model, {x}, {y});
  engine.wait(y);
  EXPECT_THAT(memoryOf(y), ElementsAre(2, 4, 6, 8));
}

TEST_F(DeviceTensors, EndAnAsynchronousCallbackWithWhatItQueuesAfterReturning) {
  Engine engine({.threads = 1});
  std::promise<std::pair<void *, Completion>> started;
  engine.pushAsync([&](void *own, Completion done) { started.set_value({own, std::move(done)}); },
                   {}, {x});
  auto [own, completion] = started.get_future().get();
  engine.push([](void *) {}, {}, {y});
  engine.wait(y); // The first callback has returned.
  enqueueFill(x, {1, 2, 3, 4}, own);
  completion.finish();
  engine.wait(x);
  EXPECT_THAT(memoryOf(x), ElementsAre(1, 2, 3, 4));
}

TEST_F(DeviceTensors, HaveATaskFollowTheStreamOfItsPush) {
  Engine engine;
  enqueueFill(x, {1, 2, 3, 4}, stream.get());
  engine.push(model, {x}, {y}, {.stream = stream.get()});
  engine.wait(y);
  EXPECT_THAT(memoryOf(y), ElementsAre(2, 4, 6, 8));
}

TEST_F(DeviceTensors, PassAFaultOfTheStreamToWhoeverWaits) {
  static cuda::Driver faulty = emulator::fakeDriver();
  faulty.cuStreamSynchronize = [](CUstream) { return CUDA_ERROR_ILLEGAL_ADDRESS; };
  cuda::replaceSystemDriver(faulty);
  Engine engine;
  engine.push([](void *) {}, {}, {x});
  engine.push(model, {x}, {y});
  EXPECT_EQ(messageOf([&] { engine.wait(y); }),
            "cannot finish the work on the GPU: CUDA error 700");
}

} // namespace
} // namespace plait::runtime
