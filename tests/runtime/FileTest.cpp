#include "runtime/Abi.h"
#include "runtime/Binding.h"
#include "runtime/ExecutableFile.h"
#include "tests/runtime/Fixtures.h"

#include <fstream>

namespace plait {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

Executable sample() {
  return {.device = Device::Cuda,
          .isa = Isa::Avx512,
          .computeCapability = 90,
          .inputs = {{"x", DType::BF16, {{-1, "n"}, {3, ""}}}},
          .outputs = {{"y", DType::Bool, {}}},
          .symbols = {"n"},
          .messages = {"", "two"},
          .hostCode = std::string("a\0b", 3),
          .deviceCode = {"ptx0", "ptx1"},
          .kernels = {"k0", "k1"},
          .weights = {vectorOf<uint8_t>(DType::U8, {1, 2, 3}), Tensor(DType::F32, {0, 5}),
                      vectorOf<double>(DType::F64, {0.25})},
          .opCount = 11,
          .launchCount = 7};
}

std::string contentsOf(const fs::path &path) { return std::string(MappedFile(path).contents()); }

int64_t countFiles(const fs::path &folder) {
  return std::distance(fs::directory_iterator(folder), {});
}

class CompiledFile : public testing::Test {
protected:
  CompiledFile() { saveExecutable(sample(), path); }

  std::string errorLoading(const std::string &contents) {
    std::ofstream(path, std::ios::binary) << contents;
    return errorOf([&] { loadExecutable(path); });
  }

  fs::path path = testFolder() / "model.plait";
};

TEST_F(CompiledFile, KeepsEveryField) {
  auto plainFields = [](const Executable &e) {
    return std::tuple(e.device, e.isa, e.computeCapability, describeType(e.inputs.at(0)),
                      describeNames(e.inputs), describeType(e.outputs.at(0)), e.symbols, e.messages,
                      e.hostCode, e.deviceCode, e.kernels, e.opCount, e.launchCount);
  };
  EXPECT_EQ(plainFields(loadExecutable(path)), plainFields(sample()));
}

TEST_F(CompiledFile, HasAlignedWeightsThatOutliveTheFile) {
  std::vector<Tensor> loaded = loadExecutable(path).weights, saved = sample().weights;
  fs::remove(path);
  ASSERT_EQ(loaded.size(), saved.size());
  for (size_t i = 0; i < saved.size(); ++i) {
    EXPECT_EQ(describeType(loaded[i]), describeType(saved[i]));
    EXPECT_EQ(asChars(loaded[i].bytes()), asChars(saved[i].bytes()));
    EXPECT_EQ(reinterpret_cast<uintptr_t>(loaded[i].bytes().data()) % abi::kAlignment, 0);
  }
}

TEST_F(CompiledFile, IsRefusedWhenTruncated) {
  std::string whole = contentsOf(path);
  for (size_t size : {size_t{8}, size_t{23}, size_t{100}, size_t{4097}, whole.size() - 1})
    EXPECT_THAT(errorLoading(whole.substr(0, size)), HasSubstr("truncated")) << size;
}

TEST_F(CompiledFile, IsRefusedWhenAnyByteUpToTheKernelNamesChanges) {
  std::string whole = contentsOf(path);
  for (size_t i = 0, end = whole.find("k1") + 2; i < end; ++i) {
    std::string damaged = whole;
    damaged[i] ^= 0x10;
    EXPECT_THAT(errorLoading(damaged), HasSubstr(path.string())) << i;
  }
}

TEST_F(CompiledFile, OfAnotherVersionAsksToBeCompiledAgain) {
  std::string contents = contentsOf(path);
  ++contents[8];
  EXPECT_THAT(errorLoading(contents), HasSubstr("compile the model again"));
}

TEST(AtomicWrite, LeavesOnlyTheOldFileWhenTheWriterThrows) {
  fs::path path = testFolder() / "out";
  std::ofstream(path) << "old";
  auto fail = [](std::ostream &out) {
    out << "new" << std::flush;
    throw Error("stop");
  };
  EXPECT_EQ(errorOf([&] { writeAtomically(path, fail); }), "stop");
  EXPECT_EQ(contentsOf(path), "old");
  EXPECT_EQ(countFiles(path.parent_path()), 1);
}

TEST(AtomicWrite, LetsASignalHandlerRemoveTheUnfinishedFile) {
  fs::path folder = testFolder();
  std::vector<int64_t> counts;
  auto interrupt = [&](std::ostream &) {
    counts.push_back(countFiles(folder));
    removeUnfinishedFile();
    counts.push_back(countFiles(folder));
  };
  EXPECT_THROW(writeAtomically(folder / "out", interrupt), Error);
  EXPECT_THAT(counts, testing::ElementsAre(1, 0));
}

TEST(AtomicWrite, WritesThroughASymbolicLink) {
  fs::path folder = testFolder();
  std::ofstream(folder / "target") << "old";
  fs::create_symlink("target", folder / "link");
  writeAtomically(folder / "link", [](std::ostream &out) { out << "new"; });
  EXPECT_EQ(contentsOf(folder / "target"), "new");
}

} // namespace
} // namespace plait
