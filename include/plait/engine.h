/* Runs models and callbacks in the background, with the results of running them one by one in the
 * order that they were pushed. plait/status.h has the rules that all functions follow.
 *
 * Each task names the tensors that it reads and those that it writes. Readers run together, after
 * earlier writers; a writer waits for earlier readers and writers. What counts is the memory, from
 * a tensor's first byte to its last, so handles may overlap. A tensor with no elements stands only
 * for itself. A tensor may be named twice, and one that is in both lists is written.
 *
 * A task that fails marks the tensors that it writes. A later task that names a marked tensor is
 * skipped, and passes the failure on to those that it writes. The mark stays until a model's run
 * overwrites the memory, until plait_engine_clear_failure, or until no tensor over it is left. */
#ifndef PLAIT_ENGINE_H
#define PLAIT_ENGINE_H

#include "plait/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Any number of threads may use an engine at once, and its callbacks may push. A forked child must
 * create its own: the parent's refuses its calls with PLAIT_INVALID_STATE. */
typedef struct plait_engine plait_engine;

typedef struct plait_engine_options {
  size_t size;
  /* How many tasks may run at once. By default the number of processors, and at least 2. */
  int64_t threads;
} plait_engine_options;

/* The caller destroys the engine. Any thread. */
PLAIT_API PLAIT_CHECKED plait_status *plait_engine_create(const plait_engine_options *options,
                                                          plait_engine **engine);

/* Waits for all tasks and drops their failures. Only the engine's tasks may still be using it.
 * Does nothing for NULL. It is refused, and the engine lives on, inside one of its callbacks. */
PLAIT_API plait_status *plait_engine_destroy(plait_engine *engine);

/*===--- Pushing ---===*/

typedef struct plait_task_options {
  size_t size;
  /* Of the tasks that are ready, the highest priority starts first, and then the earliest. */
  int64_t priority;
  /* A task with a tensor on the GPU also comes after all that this CUDA stream holds at the time of
   * the push. NULL is the legacy default stream. */
  void *stream;
  /* Called once with a callback's `data` when its task is over, even if it was skipped. */
  void (*release)(void *data);
} plait_task_options;

/* Ends one asynchronous task. */
typedef struct plait_completion plait_completion;

/* Callbacks run on the engine's threads. If one of the task's tensors is on the GPU, `stream` is a
 * CUstream for this task alone, whose context is current, and the task lasts until the stream has
 * reached its end. Otherwise it is NULL.
 *
 * A synchronous callback is done when it returns NULL, or a status that the engine then owns. */
typedef plait_status *(*plait_callback)(void *data, void *stream);
/* An asynchronous one is done when it has returned and `completion` has been finished. */
typedef void (*plait_async_callback)(void *data, void *stream, plait_completion *completion);

/* These return at once, on any thread. The task holds references to its tensors and its model, so
 * the caller may release its own. */
PLAIT_API PLAIT_CHECKED plait_status *
plait_engine_push(plait_engine *engine, plait_callback callback, void *data,
                  plait_tensor *const *reads, size_t read_count, plait_tensor *const *writes,
                  size_t write_count, const plait_task_options *options);

PLAIT_API PLAIT_CHECKED plait_status *
plait_engine_push_async(plait_engine *engine, plait_async_callback callback, void *data,
                        plait_tensor *const *reads, size_t read_count, plait_tensor *const *writes,
                        size_t write_count, const plait_task_options *options);

/* Pushes what plait_context_run_into does. Tensors that do not fit the model are refused now. */
PLAIT_API PLAIT_CHECKED plait_status *
plait_engine_push_run(plait_engine *engine, plait_model *model, plait_tensor *const *inputs,
                      size_t input_count, plait_tensor *const *outputs, size_t output_count,
                      const plait_task_options *options);

/* Pushes a writer of `tensor` that only removes its mark of failure. */
PLAIT_API PLAIT_CHECKED plait_status *plait_engine_clear_failure(plait_engine *engine,
                                                                 plait_tensor *tensor);

/* Consumes `completion`, and `failure`, which is NULL for success. Call it exactly once for each
 * completion, on any thread. */
PLAIT_API plait_status *plait_completion_finish(plait_completion *completion,
                                                plait_status *failure);

/*===--- Waiting ---===*/

/* Any thread may wait, except inside one of this engine's callbacks, where it could wait for ever
 * and so fails with PLAIT_INVALID_STATE. */

/* Waits for the tasks pushed so far that read or write `tensor`. Returns the failure that it is
 * then marked with, if any. */
PLAIT_API PLAIT_CHECKED plait_status *plait_engine_wait(plait_engine *engine, plait_tensor *tensor);

/* Waits for the tasks pushed so far, and for those that their callbacks push. Returns the earliest
 * of their failures that no plait_engine_wait_all has returned yet, and forgets the others. */
PLAIT_API PLAIT_CHECKED plait_status *plait_engine_wait_all(plait_engine *engine);

#ifdef __cplusplus
}
#else

#define plait_engine_push(...) PLAIT_STRICT(plait_engine_push(__VA_ARGS__))
#define plait_engine_push_async(...) PLAIT_STRICT(plait_engine_push_async(__VA_ARGS__))
#define plait_engine_push_run(...) PLAIT_STRICT(plait_engine_push_run(__VA_ARGS__))

#endif

#endif
