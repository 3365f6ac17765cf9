// C++20 over plait/compiler.h, which states what each call does. Objects own their handles, and
// failures throw plait::runtime::Error.
#pragma once

#include "plait/compiler.h"
#include "plait/runtime.hpp"

#include <functional>
#include <string_view>
#include <variant>

namespace plait::compiler {

using runtime::check;
namespace detail = runtime::detail;

/// Has `callback(kind, message)` take the diagnostics. It must outlive the calls that get them.
template <std::invocable<plait_diagnostic_kind, std::string_view> Callback>
plait_diagnostics reportTo(Callback &callback) {
  return {[](void *data, plait_diagnostic_kind kind, const char *message) {
            (*static_cast<Callback *>(data))(kind, message);
          },
          &callback};
}

class Buffer {
public:
  explicit Buffer(plait_buffer *handle) : handle(handle) {}

  std::string_view text() const {
    return {static_cast<const char *>(plait_buffer_data(handle.get())),
            plait_buffer_size(handle.get())};
  }
  std::span<const std::byte> bytes() const { return std::as_bytes(std::span(text())); }

private:
  detail::Unique<plait_buffer, plait_buffer_destroy> handle;
};

class Program {
public:
  explicit Program(plait_program *handle) : handle(handle) {}

  static Program load(const std::string &path, plait_import_options options = {}) {
    options = detail::sized(options);
    return Program(detail::resultOf<plait_program *>(plait_program_import, path.c_str(), &options));
  }
  static Program loadMemory(std::span<const std::byte> contents, const char *name = nullptr,
                            plait_import_options options = {}) {
    options = detail::sized(options);
    return Program(detail::resultOf<plait_program *>(plait_program_import_memory, contents.data(),
                                                     contents.size(), name, &options));
  }

  plait_program *get() const { return handle.get(); }

  std::string str() const {
    return std::string(Buffer(detail::resultOf<plait_buffer *>(plait_program_print, get())).text());
  }

  runtime::Model compile(plait_compile_options options = {}) const {
    options = detail::sized(options);
    return runtime::Model(detail::resultOf<plait_model *>(plait_program_compile, get(), &options));
  }
  Buffer compileToMemory(plait_compile_options options = {}) const {
    options = detail::sized(options);
    return Buffer(
        detail::resultOf<plait_buffer *>(plait_program_compile_to_memory, get(), &options));
  }
  void compileToFile(const std::string &path, plait_compile_options options = {}) const {
    options = detail::sized(options);
    check(plait_program_compile_to_file(get(), &options, path.c_str()));
  }

private:
  detail::Unique<plait_program, plait_program_destroy> handle;
};

/// Its graph owns it.
using Value = plait_value *;
using Values = std::vector<Value>;
using Ints = std::vector<int64_t>;

/// A branch or a loop's body.
struct Body {
  size_t resultCount;
  std::function<Values(const Values &)> trace;
};

/// An argument of an op. It borrows what it is made from.
class Argument : public plait_argument {
public:
  Argument() : plait_argument{} {}
  Argument(Value value) : Argument(PLAIT_ARGUMENT_VALUE, 0) { as.value = value; }
  Argument(const Values &list) : Argument(PLAIT_ARGUMENT_VALUES, list.size()) {
    as.values = list.data();
  }
  Argument(std::integral auto integer) : Argument(PLAIT_ARGUMENT_INT, 0) { as.integer = integer; }
  Argument(const Ints &list) : Argument(PLAIT_ARGUMENT_INTS, list.size()) {
    as.integers = list.data();
  }
  Argument(double real) : Argument(PLAIT_ARGUMENT_REAL, 0) { as.real = real; }
  Argument(const char *string) : Argument(PLAIT_ARGUMENT_STRING, 0) { as.string = string; }
  Argument(DLDataType dtype) : Argument(PLAIT_ARGUMENT_DTYPE, 0) { as.dtype = dtype; }
  Argument(const Body &body) : Argument(PLAIT_ARGUMENT_BODY, body.resultCount) {
    as.body = traceBody;
    data = const_cast<Body *>(&body);
  }

private:
  Argument(plait_argument_kind kind, size_t count) : plait_argument{kind, {}, count, nullptr} {}

  static plait_status *traceBody(void *data, plait_graph *, const Value *arguments, size_t count,
                                 Value *results, size_t resultCount) try {
    Values made = static_cast<const Body *>(data)->trace({arguments, arguments + count});
    if (made.size() != resultCount)
      return plait_status_create(PLAIT_INVALID_ARGUMENT, "a body has another number of results");
    std::copy(made.begin(), made.end(), results);
    return nullptr;
  } catch (...) {
    return detail::statusOf(std::current_exception());
  }
};

class Graph {
public:
  /// A number, or the name of a size that may vary.
  using Size = std::variant<int64_t, const char *>;

  Graph() : handle(detail::resultOf<plait_graph *>(plait_graph_create)) {}

  plait_graph *get() const { return handle.get(); }

  Value input(const char *name, DLDataType dtype, const std::vector<Size> &shape) {
    Ints sizes;
    std::vector<const char *> symbols;
    for (const Size &size : shape) {
      sizes.push_back(size.index() == 0 ? std::get<0>(size) : -1);
      symbols.push_back(size.index() == 0 ? nullptr : std::get<1>(size));
    }
    return detail::resultOf<Value>(plait_graph_input, get(), name, dtype, sizes.data(),
                                   symbols.data(), sizes.size());
  }
  Value constant(const runtime::Tensor &tensor, const char *name = nullptr) {
    return detail::resultOf<Value>(plait_graph_constant, get(), name, tensor.get());
  }

  /// An op with one result: `graph("sum", x, Ints{0})`.
  Value operator()(const char *op, const auto &...arguments) {
    return apply(op, {Argument(arguments)...}, 1).front();
  }
  Values apply(const char *op, const std::vector<Argument> &arguments, size_t resultCount) {
    std::vector<plait_argument> plain(arguments.begin(), arguments.end());
    Values results(resultCount);
    check(plait_graph_apply(get(), op, plain.data(), plain.size(), results.data(), resultCount));
    return results;
  }

  void setLocation(const char *name) { check(plait_graph_set_location(get(), name)); }
  void tie(Value input, size_t output) { check(plait_graph_tie(get(), input, output)); }

  Program finish(const std::vector<std::pair<const char *, Value>> &outputs) {
    std::vector<const char *> names;
    Values values;
    for (auto [name, value] : outputs) {
      names.push_back(name);
      values.push_back(value);
    }
    return Program(detail::resultOf<plait_program *>(plait_graph_finish, get(), names.data(),
                                                     values.data(), values.size()));
  }

private:
  detail::Unique<plait_graph, plait_graph_destroy> handle;
};

inline plait_port typeOf(Value value) {
  return detail::resultOf<plait_port>(plait_value_type, value);
}

} // namespace plait::compiler
