// C++20 over plait/runtime.h and plait/engine.h, which state what each call does. Objects own their
// handles, and failures throw plait::runtime::Error.
#pragma once

#include "plait/engine.h"
#include "plait/runtime.h"

#include <concepts>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace plait::runtime {

class Error : public std::runtime_error {
public:
  Error(plait_code code, const char *message) : std::runtime_error(message), failure(code) {}
  plait_code code() const { return failure; }

private:
  plait_code failure;
};

namespace detail {

template <auto Destroy> struct Deleter {
  void operator()(auto *handle) const { Destroy(handle); }
};
template <typename Handle, auto Destroy> using Unique = std::unique_ptr<Handle, Deleter<Destroy>>;

} // namespace detail

/// Consumes `status`, and throws it if it is a failure.
inline void check(plait_status *status) {
  if (detail::Unique<plait_status, plait_status_destroy> owned{status})
    throw Error(plait_status_code(status), plait_status_message(status));
}

namespace detail {

/// One reference to a handle.
template <typename Handle, auto Retain, auto Release> class Shared {
public:
  /// Takes over the caller's reference.
  explicit Shared(Handle *handle = nullptr) : handle(handle) {}
  Shared(const Shared &other) : handle(other.handle) { Retain(handle); }
  Shared(Shared &&other) noexcept : handle(std::exchange(other.handle, nullptr)) {}
  Shared &operator=(Shared other) noexcept {
    std::swap(handle, other.handle);
    return *this;
  }
  ~Shared() { Release(handle); }

  Handle *get() const { return handle; }

private:
  Handle *handle;
};

/// Calls a C function whose last parameter is its result.
template <typename Result> Result resultOf(auto function, auto... arguments) {
  Result result{};
  check(function(arguments..., &result));
  return result;
}

template <typename Options> Options sized(Options options) {
  options.size = sizeof(Options);
  return options;
}

inline plait_status *statusOf(const std::exception_ptr &failure) noexcept {
  try {
    if (failure)
      std::rethrow_exception(failure);
    return nullptr;
  } catch (const Error &error) {
    return plait_status_create(error.code(), error.what());
  } catch (const std::exception &error) {
    return plait_status_create(PLAIT_CALLBACK_FAILED, error.what());
  } catch (...) {
    return plait_status_create(PLAIT_CALLBACK_FAILED, "a callback threw an exception");
  }
}

} // namespace detail

inline constexpr DLDevice kHost{kDLCPU, 0}, kGpu{kDLCUDA, 0};

template <typename T>
  requires std::is_arithmetic_v<T>
inline constexpr DLDataType kDType{std::is_same_v<std::remove_const_t<T>, bool> ? kDLBool
                                   : std::is_floating_point_v<T>                ? kDLFloat
                                   : std::is_signed_v<T>                        ? kDLInt
                                                                                : kDLUInt,
                                   8 * sizeof(T), 1};

/// Copies share the elements.
class Tensor : public detail::Shared<plait_tensor, plait_tensor_retain, plait_tensor_release> {
public:
  using Shared::Shared;

  Tensor(DLDataType dtype, const std::vector<int64_t> &sizes, DLDevice device = kHost)
      : Shared(detail::resultOf<plait_tensor *>(plait_tensor_create, dtype, sizes.data(),
                                                sizes.size(), device)) {}

  static Tensor wrap(const DLTensor &view, uint64_t flags = 0) {
    return Tensor(detail::resultOf<plait_tensor *>(plait_tensor_wrap, &view, flags));
  }
  /// Over row-major elements, which are read-only if they are const.
  template <typename T>
  static Tensor wrap(T *elements, std::vector<int64_t> sizes, DLDevice device = kHost) {
    return wrap({const_cast<std::remove_const_t<T> *>(elements), device,
                 static_cast<int32_t>(sizes.size()), kDType<T>, sizes.data(), nullptr, 0},
                std::is_const_v<T> ? DLPACK_FLAG_BITMASK_READ_ONLY : 0);
  }
  static Tensor fromDLPack(DLManagedTensorVersioned *managed) {
    return Tensor(detail::resultOf<plait_tensor *>(plait_tensor_from_dlpack, managed));
  }
  DLManagedTensorVersioned *toDLPack() const {
    return detail::resultOf<DLManagedTensorVersioned *>(plait_tensor_to_dlpack, get());
  }

  DLTensor view() const { return detail::resultOf<DLTensor>(plait_tensor_view, get()); }
  std::span<const int64_t> sizes() const {
    DLTensor own = view();
    return {own.shape, static_cast<size_t>(own.ndim)};
  }

  /// Throws unless the tensor is row-major, on the host, and of type `T`.
  template <typename T> std::span<T> elements() const {
    DLTensor own = view();
    bool isRowMajor = true;
    int64_t count = 1;
    for (int axis = own.ndim; axis-- > 0; count *= own.shape[axis])
      isRowMajor &= own.shape[axis] == 1 || own.strides[axis] == count;
    if (!isRowMajor || own.device.device_type != kDLCPU || own.dtype.code != kDType<T>.code ||
        own.dtype.bits != kDType<T>.bits)
      throw Error(PLAIT_INVALID_ARGUMENT, "the tensor is not a row-major host array of this type");
    return {static_cast<T *>(own.data), static_cast<size_t>(count)};
  }
};

/// An argument that borrows any number of tensors: a vector, an array, a span or `{a, b}`.
class Tensors {
public:
  Tensors() = default;
  Tensors(std::initializer_list<Tensor> list) : tensors(list.begin(), list.size()) {}
  Tensors(const std::convertible_to<std::span<const Tensor>> auto &range) : tensors(range) {}

  plait_tensor *const *data() const {
    static_assert(std::is_standard_layout_v<Tensor> && sizeof(Tensor) == sizeof(void *));
    return reinterpret_cast<plait_tensor *const *>(tensors.data());
  }
  size_t size() const { return tensors.size(); }

private:
  std::span<const Tensor> tensors;
};

/// Copies share the code and the weights.
class Model : public detail::Shared<plait_model, plait_model_retain, plait_model_release> {
public:
  using Shared::Shared;

  static Model load(const std::string &path, plait_load_options options = {}) {
    options = detail::sized(options);
    return Model(detail::resultOf<plait_model *>(plait_model_load, path.c_str(), &options));
  }
  static Model loadMemory(std::span<const std::byte> contents, plait_load_options options = {}) {
    options = detail::sized(options);
    return Model(detail::resultOf<plait_model *>(plait_model_load_memory, contents.data(),
                                                 contents.size(), &options));
  }

  const plait_signature &signature() const {
    return *detail::resultOf<const plait_signature *>(plait_model_signature, get());
  }
  std::span<const plait_port> inputs() const {
    return {signature().inputs, signature().input_count};
  }
  std::span<const plait_port> outputs() const {
    return {signature().outputs, signature().output_count};
  }
};

class Context {
public:
  explicit Context(const Model &model, plait_context_options options = {})
      : outputCount(model.outputs().size()) {
    options = detail::sized(options);
    handle.reset(detail::resultOf<plait_context *>(plait_context_create, model.get(), &options));
  }

  plait_context *get() const { return handle.get(); }

  std::vector<Tensor> run(Tensors inputs, void *stream = nullptr) {
    return newOutputs(plait_context_run, inputs, stream);
  }
  void runInto(Tensors inputs, Tensors outputs, void *stream = nullptr) {
    check(plait_context_run_into(get(), inputs.data(), inputs.size(), outputs.data(),
                                 outputs.size(), stream));
  }
  void reset() { check(plait_context_reset(get())); }
  std::vector<Tensor> createOutputs(Tensors inputs) {
    return newOutputs(plait_context_create_outputs, inputs);
  }

private:
  std::vector<Tensor> newOutputs(auto function, Tensors inputs, auto... rest) {
    std::vector<plait_tensor *> handles(outputCount);
    std::vector<Tensor> outputs;
    outputs.reserve(outputCount);
    check(function(get(), inputs.data(), inputs.size(), handles.data(), outputCount, rest...));
    for (plait_tensor *output : handles)
      outputs.emplace_back(output);
    return outputs;
  }

  size_t outputCount;
  detail::Unique<plait_context, plait_context_destroy> handle;
};

/// Ends an asynchronous task. If it is destroyed unfinished, the task fails.
class Completion {
public:
  explicit Completion(plait_completion *handle) : handle(handle) {}

  void finish(const std::exception_ptr &failure = nullptr) {
    check(plait_completion_finish(handle.release(), detail::statusOf(failure)));
  }

private:
  static void abandon(plait_completion *handle) {
    plait_completion_finish(
        handle, plait_status_create(PLAIT_CALLBACK_FAILED, "a task was never finished"));
  }

  detail::Unique<plait_completion, abandon> handle;
};

class Engine {
public:
  explicit Engine(plait_engine_options options = {}) {
    options = detail::sized(options);
    handle.reset(detail::resultOf<plait_engine *>(plait_engine_create, &options));
  }

  plait_engine *get() const { return handle.get(); }

  /// Pushes `callback(stream)`. An exception is its failure.
  template <std::invocable<void *> Callback>
  void push(Callback callback, Tensors reads, Tensors writes, plait_task_options options = {}) {
    plait_callback call = [](void *data, void *stream) -> plait_status * {
      try {
        (*static_cast<Callback *>(data))(stream);
        return nullptr;
      } catch (...) {
        return detail::statusOf(std::current_exception());
      }
    };
    pushOwned(plait_engine_push, call, std::move(callback), reads, writes, options);
  }

  /// Pushes `callback(stream, completion)`.
  template <std::invocable<void *, Completion> Callback>
  void pushAsync(Callback callback, Tensors reads, Tensors writes,
                 plait_task_options options = {}) {
    // An exception goes on to the engine, which makes it the task's failure.
    plait_async_callback call = [](void *data, void *stream, plait_completion *completion) {
      (*static_cast<Callback *>(data))(stream, Completion(completion));
    };
    pushOwned(plait_engine_push_async, call, std::move(callback), reads, writes, options);
  }

  void push(const Model &model, Tensors inputs, Tensors outputs, plait_task_options options = {}) {
    options = detail::sized(options);
    check(plait_engine_push_run(get(), model.get(), inputs.data(), inputs.size(), outputs.data(),
                                outputs.size(), &options));
  }

  void clearFailure(const Tensor &tensor) {
    check(plait_engine_clear_failure(get(), tensor.get()));
  }
  void wait(const Tensor &tensor) { check(plait_engine_wait(get(), tensor.get())); }
  void waitAll() { check(plait_engine_wait_all(get())); }

private:
  static void destroy(plait_engine *engine) { plait_status_destroy(plait_engine_destroy(engine)); }

  template <typename Callback>
  void pushOwned(auto push, auto call, Callback callback, Tensors reads, Tensors writes,
                 plait_task_options options) {
    options = detail::sized(options);
    options.release = [](void *data) { delete static_cast<Callback *>(data); };
    auto *owned = new Callback(std::move(callback));
    plait_status *refusal = push(get(), call, owned, reads.data(), reads.size(), writes.data(),
                                 writes.size(), &options);
    if (refusal)
      delete owned;
    check(refusal);
  }

  detail::Unique<plait_engine, destroy> handle;
};

} // namespace plait::runtime
