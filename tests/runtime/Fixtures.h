#pragma once

#include "runtime/ExecutableFile.h"
#include "support/Error.h"

#include <algorithm>
#include <gmock/gmock.h>

namespace plait {

template <typename T> Tensor vectorOf(DType dtype, const std::vector<T> &elements) {
  Tensor tensor(dtype, {std::ssize(elements)});
  std::ranges::copy(elements, tensor.as<T>().begin());
  return tensor;
}

/// The model of GatherModel.cpp, with the table {10, 20, 30, 40}.
inline Executable gatherExecutable(int factor = 1) {
  Executable executable;
  executable.inputs = {{"indices", DType::I64, {{-1, "n"}}}, {"x", DType::F32, {{-1, "n"}}}};
  executable.outputs = {{"y", DType::F32, {{-1, "n"}}}};
  executable.symbols = {"n"};
  executable.messages = {"the input is too long", "node 'lookup'"};
  executable.hostCode =
      MappedFile(fmt::format("tests/runtime/gather_times_{}.so", factor)).contents();
  executable.weights = {vectorOf<float>(DType::F32, {10, 20, 30, 40})};
  return executable;
}

/// A new, empty folder for the current test.
inline std::filesystem::path testFolder() {
  std::filesystem::path folder =
      testing::TempDir() + testing::UnitTest::GetInstance()->current_test_info()->name();
  std::filesystem::remove_all(folder);
  std::filesystem::create_directories(folder);
  return folder;
}

/// The message of the Error that `action` throws.
inline std::string errorOf(const std::function<void()> &action) {
  try {
    action();
  } catch (const Error &error) {
    return error.what();
  }
  return "no error";
}

} // namespace plait
