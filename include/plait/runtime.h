/* Loads and runs compiled models. plait/status.h has the rules that all functions follow.
 *
 * Each struct of options starts with its own size, so that later releases can add fields. Zero is
 * every other field's default, and a null pointer stands for all the defaults:
 *
 *   plait_context_options options = {.size = sizeof options, .threads = 4};
 */
#ifndef PLAIT_RUNTIME_H
#define PLAIT_RUNTIME_H

#include "plait/status.h"

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/*===--- Tensors ---===*/

/* Elements on the host or on the first visible GPU, with any strides and alignment. Its type and
 * address never change, so any thread may use the handle. Only an engine orders accesses to the
 * elements. */
typedef struct plait_tensor plait_tensor;

/* A row-major tensor whose elements are not initialized. The caller releases it. Any thread. */
PLAIT_API PLAIT_CHECKED plait_status *plait_tensor_create(DLDataType dtype, const int64_t *sizes,
                                                          size_t rank, DLDevice device,
                                                          plait_tensor **tensor);

/* A tensor over the caller's elements, which must outlive every use of it; `view` itself need not.
 * `flags` is 0 or DLPACK_FLAG_BITMASK_READ_ONLY. The caller releases the tensor. Any thread. */
PLAIT_API PLAIT_CHECKED plait_status *plait_tensor_wrap(const DLTensor *view, uint64_t flags,
                                                        plait_tensor **tensor);

/* A tensor that owns `managed`, and calls its deleter on the thread that drops the last reference.
 * The caller releases the tensor. Any thread. */
PLAIT_API PLAIT_CHECKED plait_status *plait_tensor_from_dlpack(DLManagedTensorVersioned *managed,
                                                               plait_tensor **tensor);

/* A new reference to the same elements. The caller calls its deleter. Any thread. */
PLAIT_API PLAIT_CHECKED plait_status *plait_tensor_to_dlpack(const plait_tensor *tensor,
                                                             DLManagedTensorVersioned **managed);

/* Describes the tensor, with strides and a `byte_offset` of 0. The pointers in `view` live as long
 * as the tensor. Any thread. */
PLAIT_API PLAIT_CHECKED plait_status *plait_tensor_view(const plait_tensor *tensor, DLTensor *view);

/* Add and drop a reference. They do nothing for NULL. Any thread. */
PLAIT_API void plait_tensor_retain(plait_tensor *tensor);
PLAIT_API void plait_tensor_release(plait_tensor *tensor);

/*===--- Models ---===*/

/* Code and weights. It is immutable, so any number of threads may use it at once. */
typedef struct plait_model plait_model;

/* What a custom function is called with. All of it lives until the function returns. */
typedef struct plait_call {
  const char *config; /* Text from compile time. For an ONNX node, its attributes as JSON. */
  /* Row-major, with null strides, on the model's device. */
  const DLTensor *inputs;
  size_t input_count;
  const DLTensor *outputs;
  size_t output_count;
} plait_call;

/* Native code that a model calls by name. `run` is called on the thread that runs the model, on
 * several at once if several run it, after all earlier work is done. It must have filled the
 * outputs when it returns, and do nothing else that matters. A status that it returns ends the run,
 * and goes to the run's caller. `data` must outlive the model. */
typedef struct plait_function {
  const char *name;
  plait_status *(*run)(void *data, const plait_call *call);
  void *data;
} plait_function;

typedef struct plait_load_options {
  size_t size;
  /* Weights that supply or replace the file's own: a safetensors file, or else `weight_count` named
   * tensors on the host. They must match its list one to one, and are only borrowed for the call.
   */
  const char *weights_path;
  const char *const *weight_names;
  plait_tensor *const *weights;
  size_t weight_count;
  /* A file that calls a function which is not among these is refused. */
  const plait_function *functions;
  size_t function_count;
} plait_load_options;

/* An entry of a compiled file's list of weights. */
typedef struct plait_weight {
  const char *name;
  DLDataType dtype;
  size_t rank;
  const int64_t *sizes;
  int is_built_in; /* If it is not 0, the elements must be those that the code was compiled with. */
} plait_weight;

/* `weight` is valid only during the call. */
typedef void plait_weight_visitor(void *user, const plait_weight *weight);

/* Calls `visit` on this thread for each weight that a `.plait` file lists. It runs none of the
 * file, which may be for any machine. Any thread. */
PLAIT_API PLAIT_CHECKED plait_status *
plait_file_list_weights(const char *path, plait_weight_visitor *visit, void *user);

/* Loads a `.plait` file, which is native code: trust it as you would a shared library. Its weights
 * are mapped, so do not overwrite it in place. The caller releases the model. Any thread. */
PLAIT_API PLAIT_CHECKED plait_status *
plait_model_load(const char *path, const plait_load_options *options, plait_model **model);

/* The same for a file's contents, which are copied. */
PLAIT_API PLAIT_CHECKED plait_status *plait_model_load_memory(const void *contents, size_t bytes,
                                                              const plait_load_options *options,
                                                              plait_model **model);

/* Add and drop a reference. Contexts and pushed runs hold their own. They do nothing for NULL. Any
 * thread. */
PLAIT_API void plait_model_retain(plait_model *model);
PLAIT_API void plait_model_release(plait_model *model);

/* An input or output. */
typedef struct plait_port {
  const char *name;
  DLDataType dtype;
  size_t rank;
  /* For each axis its size, or -1 if that may vary from run to run. */
  const int64_t *sizes;
  /* For each axis that varies its name, or for an output a formula. Otherwise "". */
  const char *const *symbols;
  /* For an input: the position of the output that may be written over it, or -1. */
  int64_t tied_output;
} plait_port;

typedef struct plait_signature {
  DLDevice device; /* What the model runs on. */
  const plait_port *inputs;
  size_t input_count;
  const plait_port *outputs;
  size_t output_count;
} plait_signature;

/* The model owns the signature and all that it points to. Any thread. */
PLAIT_API PLAIT_CHECKED plait_status *plait_model_signature(const plait_model *model,
                                                            const plait_signature **signature);

/*===--- Running ---===*/

/* What one caller needs to run a model. Any thread may use it, but one at a time: a call that finds
 * it in use fails with PLAIT_INVALID_STATE. It stays usable after a failure.
 *
 * Inputs and outputs are in the order of the signature, and are only borrowed for the call. A model
 * for a GPU takes tensors on either side, and one for a CPU takes those on the host. */
typedef struct plait_context plait_context;

typedef struct plait_context_options {
  size_t size;
  /* The most threads for one run. By default, as many as the affinity and the cgroup allow. */
  int64_t threads;
} plait_context_options;

/* The caller destroys the context. Any thread. */
PLAIT_API PLAIT_CHECKED plait_status *plait_context_create(plait_model *model,
                                                           const plait_context_options *options,
                                                           plait_context **context);

/* No other call may be using the context. Does nothing for NULL. */
PLAIT_API void plait_context_destroy(plait_context *context);

/* For a model that was compiled with states: empties its caches, and sets any other state to zeros,
 * as they are in a new context. A run that fails leaves a cache as it was. */
PLAIT_API PLAIT_CHECKED plait_status *plait_context_reset(plait_context *context);

/* Runs the model and waits for it. Fills `outputs` with new tensors, which the caller releases.
 * They are on the GPU if an input is, and otherwise on the host.
 *
 * `stream` is a CUstream or cudaStream_t, where NULL is the legacy default stream. Tensors on the
 * GPU are read and written on it, after all that it already holds. */
PLAIT_API PLAIT_CHECKED plait_status *plait_context_run(plait_context *context,
                                                        plait_tensor *const *inputs,
                                                        size_t input_count, plait_tensor **outputs,
                                                        size_t output_count, void *stream);

/* The same into the caller's tensors. It allocates nothing, unless it needs more memory than all
 * runs before it. An output shares memory with no other tensor, except that it may be the very
 * input that it is tied to. If the run fails, the outputs are left in any state. */
PLAIT_API PLAIT_CHECKED plait_status *
plait_context_run_into(plait_context *context, plait_tensor *const *inputs, size_t input_count,
                       plait_tensor *const *outputs, size_t output_count, void *stream);

/* Fills `outputs` as plait_context_run would, but reads and writes no element. Like the next
 * function, it fails for an output whose sizes depend on data, which only a run finds. */
PLAIT_API PLAIT_CHECKED plait_status *
plait_context_create_outputs(plait_context *context, plait_tensor *const *inputs,
                             size_t input_count, plait_tensor **outputs, size_t output_count);

/* Writes the `rank` sizes that the output at position `output` has for these inputs. */
PLAIT_API PLAIT_CHECKED plait_status *plait_context_output_sizes(plait_context *context,
                                                                 plait_tensor *const *inputs,
                                                                 size_t input_count, size_t output,
                                                                 int64_t *sizes, size_t rank);

/* Frees the memory and ends the threads that no run is using. Any thread. */
PLAIT_API void plait_runtime_trim(void);

#ifdef __cplusplus
}
#else

/* Many C compilers only warn about one tensor in the place of an array. These make it an error. */
/* clang-format off */
#define PLAIT_STRICT(call) __extension__({                                                         \
    _Pragma("GCC diagnostic push")                                                                 \
    _Pragma("GCC diagnostic error \"-Wincompatible-pointer-types\"")                               \
    plait_status *plait_strict_status = call;                                                      \
    _Pragma("GCC diagnostic pop")                                                                  \
    plait_strict_status;                                                                           \
  })
/* clang-format on */
#define plait_context_run(...) PLAIT_STRICT(plait_context_run(__VA_ARGS__))
#define plait_context_run_into(...) PLAIT_STRICT(plait_context_run_into(__VA_ARGS__))
#define plait_context_create_outputs(...) PLAIT_STRICT(plait_context_create_outputs(__VA_ARGS__))
#define plait_context_output_sizes(...) PLAIT_STRICT(plait_context_output_sizes(__VA_ARGS__))

#endif

#endif
