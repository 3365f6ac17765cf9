// Native functions that a model calls by name.
#pragma once

#include "runtime/TensorView.h"

#include <functional>
#include <map>

namespace plait {

/// The tensors are dense, on the model's device, and valid until the callback returns.
struct CallbackArguments {
  const std::string &config;
  std::span<const TensorView> inputs, outputs;
};

/// It runs on the thread that runs the model, after all kernels before it are done, and must have
/// filled the outputs when it returns. What it throws ends the run and reaches its caller.
using Callback = std::function<void(const CallbackArguments &)>;
using Callbacks = std::map<std::string, Callback, std::less<>>;

} // namespace plait
