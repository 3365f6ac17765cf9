// `_core.Runner`: runs a compiled model on the arrays of any library.
#pragma once

#include "python/bindings/Module.h"
#include "runtime/Model.h"

namespace plait::python {

/// One call. The model updates each input that is tied to an output, which then is that input.
struct Request {
  /// In any layout, as `borrowArray` gives them.
  std::vector<nb::object> inputs;
  /// For each output, any library's array to write it to, or null for a new one.
  std::vector<nb::object> outputs;
  /// Arrays whose elements the model holds as constants, and which it therefore must not update.
  std::span<const nb::object> captured = {};
  /// Whether an updated input may overlap others, which are then read before it is written.
  bool allowsOverlap = false;
  /// What tensors on a GPU are read and written on.
  void *stream = nullptr;
};

/// Calls hold the GIL except while the model's code runs, so threads may share a runner.
class Runner {
public:
  Runner(Executable executable, std::optional<int> threads, Callbacks callbacks = {});
  Runner(const Runner &) = delete;
  Runner &operator=(const Runner &) = delete;

  const Executable &executable() const { return compiled; }
  std::optional<int> chosenThreads() const { return threads; }
  int threadCount() const { return threads ? *threads : defaultThreadCount(); }

  /// Fills in and returns `request.outputs`.
  std::vector<nb::object> run(Request request);

  /// Loads the code now. Throws Error if this machine cannot run it.
  void open() { borrowContext(); }

  /// A runner of `other` with the same settings.
  std::shared_ptr<Runner> with(Executable other) const {
    return std::make_shared<Runner>(std::move(other), threads, callbacks);
  }
  std::shared_ptr<Runner> with(Callbacks others) const {
    return std::make_shared<Runner>(compiled, threads, std::move(others));
  }
  /// A runner that shares the loaded code, and has a state of its own.
  std::shared_ptr<Runner> fresh();
  void reset() { borrowContext()->reset(); }

  struct GiveBack {
    void operator()(Context *context) const { runner->idle.emplace_back(context); }
    Runner *runner;
  };

  std::unique_ptr<Context, GiveBack> borrowContext();

private:
  void runOnHost(Request &request);
  void runOnGpu(Request &request);

  Executable compiled;
  /// Loaded by the first call, so that code for another machine can be compiled and saved.
  std::shared_ptr<const Model> model;
  std::optional<int> threads;
  Callbacks callbacks;
  std::vector<std::unique_ptr<Context>> idle;
  bool hasContext = false; ///< A model with state has only one.
};

} // namespace plait::python
