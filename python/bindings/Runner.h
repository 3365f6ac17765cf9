// `_core.Runner`: runs a compiled model on NumPy arrays.
#pragma once

#include "python/bindings/Module.h"
#include "runtime/Model.h"

namespace plait::python {

/// One call. The model updates each input that is tied to an output, which then is that input.
struct Request {
  /// NumPy arrays in any layout.
  std::vector<nb::object> inputs;
  /// For each output, the array to write it to, or null for a new one.
  std::vector<nb::object> outputs;
  /// Arrays whose elements the model holds as constants, and which it therefore must not update.
  std::span<const nb::object> captured = {};
  /// Whether an updated input may overlap others, which are then read before it is written.
  bool allowsOverlap = false;
};

/// Calls hold the GIL except while the model's code runs, so threads may share a runner.
class Runner {
public:
  Runner(Executable executable, int threads);
  Runner(const Runner &) = delete;
  Runner &operator=(const Runner &) = delete;

  const Executable &executable() const { return compiled; }
  int threadCount() const { return threads; }

  /// Fills in and returns `request.outputs`.
  std::vector<nb::object> run(Request request);

  /// Loads the code now. Throws Error if this machine cannot run it.
  void open() { borrowContext(); }

  /// A runner of `other` with the same settings.
  std::shared_ptr<Runner> with(Executable other) const {
    return std::make_shared<Runner>(std::move(other), threads);
  }

private:
  struct GiveBack {
    void operator()(Context *context) const { runner->idle.emplace_back(context); }
    Runner *runner;
  };

  std::unique_ptr<Context, GiveBack> borrowContext();

  Executable compiled;
  /// Loaded by the first call, so that code for another machine can be compiled and saved.
  std::shared_ptr<const Model> model;
  int threads;
  std::vector<std::unique_ptr<Context>> idle;
};

} // namespace plait::python
