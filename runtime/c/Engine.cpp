#include "runtime/engine/Engine.h"

#include "runtime/ProcessLock.h"

using namespace plait;
using namespace plait::c;
using namespace plait::engine;

struct plait_engine : Engine { // NOLINT(readability-identifier-naming)
  using Engine::Engine;
};

namespace {

template <typename Function> class Callback : public Work {
public:
  Callback(Function function, void *data, void (*release)(void *))
      : function(function), data(data), release(release) {}
  ~Callback() override {
    if (release)
      plait_status_destroy(guard([&] { release(data); }));
  }

  /// For a push that is refused, and so owns nothing.
  void disown() { release = nullptr; }

  bool isAsynchronous() const override { return kIsAsynchronous; }

  plait_status *start(void *stream, plait_completion *completion) override {
    try {
      if constexpr (kIsAsynchronous)
        return function(data, stream, completion), nullptr;
      else
        return function(data, stream);
    } catch (const std::exception &error) {
      return plait_status_create(PLAIT_CALLBACK_FAILED, error.what());
    }
  }

private:
  static constexpr bool kIsAsynchronous = std::is_same_v<Function, plait_async_callback>;

  Function function;
  void *data;
  void (*release)(void *);
};

/// One of a model's idle contexts, or a new one, for a while.
class BorrowedContext {
public:
  explicit BorrowedContext(plait_model &model) : idle(model.idleContexts) {
    if (auto lock = lockProcess(); !idle.empty())
      own.splice(own.end(), idle, idle.begin());
    if (own.empty())
      own.emplace_back(model.model);
  }
  ~BorrowedContext() {
    auto lock = lockProcess();
    idle.splice(idle.begin(), own);
  }

  Context *operator->() { return &own.front(); }

private:
  std::list<Context> &idle, own;
};

class ModelRun : public Work {
public:
  explicit ModelRun(plait_model &model) : model(&model) {}

  plait_status *start(void *stream, plait_completion *) override {
    BorrowedContext(*model.get())->run(inputs, outputs, stream);
    return nullptr;
  }

  Ref<plait_model> model;
  std::vector<TensorView> inputs, outputs;
};

class Nothing : public Work {
  plait_status *start(void *, plait_completion *) override { return nullptr; }
  bool touchesElements() const override { return false; }
};

std::vector<Access> listAccesses(std::span<plait_tensor *const> reads,
                                 std::span<plait_tensor *const> writes) {
  std::vector<Access> accesses;
  for (plait_tensor *tensor : reads)
    accesses.push_back({Ref(tensor), Use::Read});
  for (plait_tensor *tensor : writes) {
    if (tensor->shared.view().isReadOnly)
      throw Error("`writes[{}]` is read-only", accesses.size() - reads.size());
    accesses.push_back({Ref(tensor), Use::Write});
  }
  return accesses;
}

template <typename Function>
plait_status *pushCallback(plait_engine *engine, Function function, void *data,
                           plait_tensor *const *reads, size_t readCount,
                           plait_tensor *const *writes, size_t writeCount,
                           const plait_task_options *given) {
  std::unique_ptr<Work> work;
  plait_status *refusal = guard([&] {
    plait_task_options options = readOptions(given);
    work =
        std::make_unique<Callback<Function>>(require(function, "callback"), data, options.release);
    require(engine, "engine")
        .push(work,
              listAccesses(requireTensors(reads, readCount, "reads"),
                           requireTensors(writes, writeCount, "writes")),
              options);
  });
  if (work)
    static_cast<Callback<Function> &>(*work).disown();
  return refusal;
}

int defaultEngineThreads() { return std::max(defaultThreadCount(), 2); }

} // namespace

plait_status *plait_engine_create(const plait_engine_options *options, plait_engine **engine) {
  return guard([&] {
    require(engine, "engine");
    *engine = new plait_engine(threadsOr(readOptions(options).threads, defaultEngineThreads));
  });
}

plait_status *plait_engine_destroy(plait_engine *engine) {
  return guard([&] {
    if (!engine || engine->isInherited()) // The fork may have caught its tasks in any state.
      return;
    engine->checkMayWait();
    delete engine;
  });
}

plait_status *plait_engine_push(plait_engine *engine, plait_callback callback, void *data,
                                plait_tensor *const *reads, size_t readCount,
                                plait_tensor *const *writes, size_t writeCount,
                                const plait_task_options *options) {
  return pushCallback(engine, callback, data, reads, readCount, writes, writeCount, options);
}

plait_status *plait_engine_push_async(plait_engine *engine, plait_async_callback callback,
                                      void *data, plait_tensor *const *reads, size_t readCount,
                                      plait_tensor *const *writes, size_t writeCount,
                                      const plait_task_options *options) {
  return pushCallback(engine, callback, data, reads, readCount, writes, writeCount, options);
}

plait_status *plait_engine_push_run(plait_engine *engine, plait_model *model,
                                    plait_tensor *const *inputs, size_t inputCount,
                                    plait_tensor *const *outputs, size_t outputCount,
                                    const plait_task_options *options) {
  return guard([&] {
    auto run = std::make_unique<ModelRun>(require(model, "model"));
    if (!model->model->executable().states.empty())
      throw Error("a model with state needs a context; push a callback that runs one");
    viewAll(inputs, inputCount, "inputs", run->inputs);
    viewAll(outputs, outputCount, "outputs", run->outputs);
    BorrowedContext(*model)->check(run->inputs, run->outputs);
    std::vector<Access> accesses = listAccesses({inputs, inputCount}, {outputs, outputCount});
    for (Access &access : accesses)
      if (access.writes() && access.tensor->shared.view().isDense())
        access.use = Use::Overwrite;
    std::unique_ptr<Work> work = std::move(run);
    require(engine, "engine").push(work, std::move(accesses), readOptions(options));
  });
}

plait_status *plait_engine_clear_failure(plait_engine *engine, plait_tensor *tensor) {
  return guard([&] {
    std::unique_ptr<Work> work = std::make_unique<Nothing>();
    require(engine, "engine").push(work, {{Ref(&require(tensor, "tensor")), Use::Overwrite}}, {});
  });
}

plait_status *plait_completion_finish(plait_completion *completion, plait_status *failure) {
  return guard([&] {
    Engine &engine = *require(completion, "completion").engine;
    engine.checkProcess();
    engine.complete(*completion, Failure::adopt(failure));
  });
}

plait_status *plait_engine_wait(plait_engine *engine, plait_tensor *tensor) {
  return guard([&] { return require(engine, "engine").wait(require(tensor, "tensor")).leak(); });
}

plait_status *plait_engine_wait_all(plait_engine *engine) {
  return guard([&] { return require(engine, "engine").waitAll().leak(); });
}
