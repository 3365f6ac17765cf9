#include "tests/runtime/Fixtures.h"
#include "tests/runtime/Handles.h"

#include <cstring>

namespace plait::runtime {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class CApi : public testing::Test {
protected:
  std::vector<float> run(Tensors inputs) { return elementsOf<float>(context.run(inputs)[0]); }

  Model model = loadModel(gatherExecutable());
  Context context{model};
  Tensor indices = tensorOf<int64_t>({3, 0, 1}), x = tensorOf<float>({1, 2, 3});
};

TEST_F(CApi, RunsAModelFromAFile) {
  std::filesystem::path path = testFolder() / "modèle.plait";
  saveExecutable(gatherExecutable(2), path);
  context = Context(Model::load(path));
  EXPECT_THAT(run({indices, x}), ElementsAre(81, 22, 43));
}

TEST_F(CApi, RefusesWhatIsNoModel) {
  EXPECT_THAT(messageOf([] { Model::load("missing.plait"); }), HasSubstr("missing.plait"));
  EXPECT_EQ(messageOf([] { Model::loadMemory({}); }), "this is not a compiled Plait model");
}

TEST_F(CApi, DescribesTheSignature) {
  ASSERT_EQ(model.inputs().size(), 2);
  const plait_port &port = model.inputs()[0];
  EXPECT_EQ(fmt::format("{} {}:{} {} {} {} {}", port.name, port.dtype.code, port.dtype.bits,
                        port.rank, port.sizes[0], port.symbols[0], port.tied_output),
            "indices 0:64 1 -1 n -1");
  EXPECT_STREQ(model.outputs()[0].name, "y");
  EXPECT_EQ(model.signature().device.device_type, kDLCPU);
}

TEST_F(CApi, GivesAnOutputsSizesBeforeTheRun) {
  int64_t size = 0;
  auto ask = [&](size_t output, size_t rank) {
    check(plait_context_output_sizes(context.get(), Tensors({indices, x}).data(), 2, output, &size,
                                     rank));
  };
  ask(0, 1);
  EXPECT_EQ(size, 3);
  EXPECT_EQ(messageOf([&] { ask(0, 0); }), "output 'y' has rank 1, not 0");
  EXPECT_THAT(messageOf([&] { ask(1, 1); }), HasSubstr("none at position 1"));
}

TEST_F(CApi, RefusesEveryNullPointer) {
  plait_tensor *tensor = nullptr, *withNull[] = {indices.get(), nullptr};
  plait_model *loaded = nullptr;
  plait_context *created = nullptr;
  const plait_signature *signature = nullptr;
  DLManagedTensorVersioned *managed = nullptr;
  DLTensor view = x.view();
  for (plait_status *status : {
           plait_tensor_create(view.dtype, nullptr, 1, kHost, &tensor),
           plait_tensor_create(view.dtype, nullptr, 0, kHost, nullptr),
           plait_tensor_wrap(nullptr, 0, &tensor),
           plait_tensor_wrap(&view, 0, nullptr),
           plait_tensor_from_dlpack(nullptr, &tensor),
           plait_tensor_to_dlpack(nullptr, &managed),
           plait_tensor_to_dlpack(x.get(), nullptr),
           plait_tensor_view(nullptr, &view),
           plait_tensor_view(x.get(), nullptr),
           plait_model_load(nullptr, nullptr, &loaded),
           plait_model_load("a.plait", nullptr, nullptr),
           plait_model_load_memory(nullptr, 1, nullptr, &loaded),
           plait_model_signature(nullptr, &signature),
           plait_model_signature(model.get(), nullptr),
           plait_context_create(nullptr, nullptr, &created),
           plait_context_create(model.get(), nullptr, nullptr),
           plait_context_run(nullptr, withNull, 1, &tensor, 1, nullptr),
           plait_context_run(context.get(), nullptr, 2, &tensor, 1, nullptr),
           plait_context_run(context.get(), withNull, 2, &tensor, 1, nullptr),
           plait_context_run(context.get(), withNull, 1, nullptr, 1, nullptr),
           plait_context_run_into(context.get(), withNull, 1, &tensor, 1, nullptr),
       })
    EXPECT_THAT(messageOf([&] { check(status); }), HasSubstr("` is null"));
  EXPECT_FALSE(tensor || loaded || created || signature || managed);
}

TEST_F(CApi, GivesNoOutputsWhenARunFails) {
  plait_tensor *output = nullptr;
  Error failure = failureOf([&] {
    check(plait_context_run(context.get(), Tensors({tensorOf<int64_t>({0, 1, 7}), x}).data(), 2,
                            &output, 1, nullptr));
  });
  EXPECT_EQ(failure.code(), PLAIT_INVALID_ARGUMENT);
  EXPECT_THAT(failure.what(), HasSubstr("index 7 is out of range"));
  EXPECT_EQ(output, nullptr);
  EXPECT_THAT(run({indices, x}), ElementsAre(41, 12, 23));
}

TEST_F(CApi, ReadsOptionsOfOlderAndNewerCallers) {
  auto refusalOf = [&](size_t size, int64_t threads, int64_t future) {
    struct {
      plait_context_options known;
      int64_t future;
    } options{{size, threads}, future};
    plait_context *created = nullptr;
    std::string message =
        messageOf([&] { check(plait_context_create(model.get(), &options.known, &created)); });
    plait_context_destroy(created);
    return message;
  };
  constexpr size_t kNewer = sizeof(plait_context_options) + 8;
  EXPECT_EQ(refusalOf(sizeof(size_t), -1, 1), "no error");
  EXPECT_EQ(refusalOf(kNewer, 1, 0), "no error");
  EXPECT_THAT(refusalOf(kNewer, 1, 1), HasSubstr("a field that this release"));
  EXPECT_THAT(refusalOf(kNewer, -1, 0), HasSubstr("-1 is not a possible number"));
  EXPECT_THAT(refusalOf(0, 1, 0), HasSubstr("`size` is 0"));
}

TEST_F(CApi, ReportsThatMemoryIsShort) {
  EXPECT_EQ(failureOf([] { Tensor(kDType<float>, {int64_t{1} << 50}); }).code(),
            PLAIT_OUT_OF_MEMORY);
}

TEST_F(CApi, ReadsStridedUnalignedOffsetAndReadOnlyInputs) {
  int64_t spaced[] = {9, 3, 9, 0, 9, 1};
  const float constant[] = {1, 2, 3};
  float backwards[] = {3, 2, 1};
  alignas(4) std::byte unaligned[13];
  std::memcpy(unaligned + 1, constant, sizeof(constant));
  indices = stridedOver<int64_t>(spaced, {3}, {2}, 8);
  for (const Tensor &same :
       {Tensor::wrap(constant, {3}), stridedOver<float>(backwards, {3}, {-1}, 8),
        stridedOver<float>(unaligned, {3}, {1}, 1)})
    EXPECT_THAT(run({indices, same}), ElementsAre(41, 12, 23));
  EXPECT_THAT(run({indices, stridedOver<float>(backwards, {3}, {0})}), ElementsAre(43, 13, 23));
}

TEST_F(CApi, WritesOnlyTheElementsOfAStridedOutput) {
  float spaced[5] = {};
  context.runInto({indices, x}, {stridedOver<float>(spaced, {3}, {-2}, 16)});
  EXPECT_THAT(spaced, ElementsAre(23, 0, 12, 0, 41));
}

TEST_F(CApi, RefusesOutputsThatItCannotWrite) {
  auto refusalOf = [&](const Tensor &y) {
    return messageOf([&] { context.runInto({indices, x}, {y}); });
  };
  float y[3];
  EXPECT_EQ(refusalOf(Tensor::wrap(static_cast<const float *>(y), {3})), "output 'y' is read-only");
  EXPECT_THAT(refusalOf(stridedOver<float>(y, {3}, {0})), HasSubstr("share memory"));
  EXPECT_THAT(refusalOf(Tensor::wrap(x.view())), HasSubstr("shares memory with"));
  EXPECT_THAT(refusalOf(Tensor::wrap(y, {3}, kGpu)), HasSubstr("compiled for a CPU"));
}

TEST_F(CApi, SharesElementsThroughDLPackUntilTheLastReferenceGoes) {
  int deletions = 0;
  DLManagedTensorVersioned given{{1, 0},
                                 &deletions,
                                 [](auto *self) { ++*static_cast<int *>(self->manager_ctx); },
                                 DLPACK_FLAG_BITMASK_READ_ONLY,
                                 x.view()};
  DLManagedTensorVersioned *lent = Tensor::fromDLPack(&given).toDLPack();
  EXPECT_EQ(lent->dl_tensor.data, x.view().data);
  EXPECT_EQ(lent->dl_tensor.strides[0], 1);
  EXPECT_EQ(lent->flags, DLPACK_FLAG_BITMASK_READ_ONLY);
  EXPECT_EQ(deletions, 0);
  lent->deleter(lent);
  EXPECT_EQ(deletions, 1);
}

TEST_F(CApi, LeavesADLPackTensorThatItRefusesWithTheCaller) {
  auto refusalOf = [&](auto change) {
    DLManagedTensorVersioned given{{1, 0}, nullptr, [](auto *) { FAIL(); }, 0, x.view()};
    change(given.dl_tensor, given.version);
    return messageOf([&] { Tensor::fromDLPack(&given); });
  };
  int64_t huge = INT64_MIN;
  EXPECT_THAT(refusalOf([](auto &, auto &version) { version.major = 2; }), HasSubstr("DLPack 2"));
  EXPECT_THAT(refusalOf([](auto &t, auto) { t.dtype.code = kDLComplex; }), HasSubstr("code 5"));
  EXPECT_THAT(refusalOf([](auto &t, auto) { t.dtype.lanes = 4; }), HasSubstr("4 lanes"));
  EXPECT_THAT(refusalOf([](auto &t, auto) { t.device = {kDLROCM, 0}; }), HasSubstr("type 10"));
  EXPECT_THAT(refusalOf([](auto &t, auto) { t.device = {kDLCUDA, 1}; }), HasSubstr("on GPU 1"));
  EXPECT_THAT(refusalOf([](auto &t, auto) { t.data = nullptr; }), HasSubstr("data is null"));
  EXPECT_THAT(refusalOf([](auto &t, auto) { t.ndim = -1; }), HasSubstr("rank -1"));
  EXPECT_THAT(refusalOf([&](auto &t, auto) { t.shape = &huge; }), HasSubstr("possible shape"));
  EXPECT_THAT(refusalOf([&](auto &t, auto) { t.strides = &huge; }), HasSubstr("possible stride"));
}

} // namespace
} // namespace plait::runtime
