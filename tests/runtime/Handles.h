// For tests of the C API, which reach it through plait/runtime.hpp.
#pragma once

#include "plait/runtime.hpp"
#include "runtime/ExecutableFile.h"

#include <algorithm>
#include <functional>
#include <sstream>

namespace plait::runtime {

inline Model loadModel(const Executable &executable) {
  std::ostringstream file;
  writeExecutable(executable, file);
  return Model::loadMemory(std::as_bytes(std::span(file.view())));
}

template <typename T> Tensor tensorOf(const std::vector<T> &elements) {
  Tensor tensor(kDType<T>, {std::ssize(elements)});
  std::ranges::copy(elements, tensor.elements<T>().begin());
  return tensor;
}

template <typename T> std::vector<T> elementsOf(const Tensor &tensor) {
  return {tensor.elements<T>().begin(), tensor.elements<T>().end()};
}

/// `offset` is in bytes from `data`.
template <typename T>
Tensor stridedOver(void *data, std::vector<int64_t> sizes, std::vector<int64_t> strides,
                   uint64_t offset = 0, DLDevice device = kHost) {
  return Tensor::wrap({data, device, static_cast<int32_t>(sizes.size()), kDType<T>, sizes.data(),
                       strides.data(), offset});
}

/// The failure that `action` throws, or one with PLAIT_OK.
inline Error failureOf(const std::function<void()> &action) {
  try {
    action();
  } catch (const Error &error) {
    return error;
  }
  return {PLAIT_OK, "no error"};
}

inline std::string messageOf(const std::function<void()> &action) {
  return failureOf(action).what();
}

} // namespace plait::runtime
