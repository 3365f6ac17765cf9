// The objects behind the handles of plait/runtime.h. `new` gives the caller's reference.
#pragma once

#include "plait/runtime.h"
#include "runtime/Model.h"
#include "runtime/c/Status.h"
#include "runtime/engine/Footprint.h"

#include <list>

struct plait_tensor : plait::c::Counted { // NOLINT(readability-identifier-naming)
  explicit plait_tensor(plait::SharedTensor tensor)
      : shared(std::move(tensor)), footprint(shared.view()) {}

  plait::SharedTensor shared;
  const plait::engine::Footprint footprint;
};

namespace plait::c {

/// The C form of an executable's ports, which it points into.
class Signature {
public:
  explicit Signature(const Executable &executable);
  Signature(const Signature &) = delete;
  Signature &operator=(const Signature &) = delete;

  plait_signature view;

private:
  std::vector<plait_port> ports;
  std::list<std::vector<int64_t>> sizes;
  std::list<std::vector<const char *>> symbols;
};

/// Throws Error if the array or one of its handles is null.
std::span<plait_tensor *const> requireTensors(plait_tensor *const *tensors, size_t count,
                                              const char *name);

/// Refills `views` with views of such an array.
std::span<const TensorView> viewAll(plait_tensor *const *tensors, size_t count, const char *name,
                                    std::vector<TensorView> &views);

Callbacks readFunctions(const plait_function *functions, size_t count);

/// The field `threads` of some options, or its default.
int threadsOr(int64_t threads, int (*byDefault)());

} // namespace plait::c

struct plait_model : plait::c::Counted { // NOLINT(readability-identifier-naming)
  plait_model(plait::Executable executable, const plait::Callbacks &callbacks)
      : model(std::make_shared<const plait::Model>(std::move(executable), plait::createBackend,
                                                   callbacks)),
        signature(model->executable()) {}

  const std::shared_ptr<const plait::Model> model;
  const plait::c::Signature signature;
  /// For engines' runs, under `lockProcess`.
  std::list<plait::Context> idleContexts;
};
