/* Imports or traces programs, and compiles them. plait/status.h has the rules that all functions
 * follow, and plait/runtime.h those for structs of options.
 *
 * Unless a function says otherwise, it borrows its arguments only for the call. */
#ifndef PLAIT_COMPILER_H
#define PLAIT_COMPILER_H

#include "plait/runtime.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/*===--- Buffers ---===*/

/* Immutable bytes, which any thread may read. A zero that does not count follows them. */
typedef struct plait_buffer plait_buffer;

/* They live as long as the buffer. NULL and 0 for NULL. */
PLAIT_API const void *plait_buffer_data(const plait_buffer *buffer);
PLAIT_API size_t plait_buffer_size(const plait_buffer *buffer);

/* Does nothing for NULL. */
PLAIT_API void plait_buffer_destroy(plait_buffer *buffer);

/*===--- Diagnostics ---===*/

typedef enum plait_diagnostic_kind {
  PLAIT_DIAGNOSTIC_PROGRESS = 0, /* The name of a step that starts. */
  PLAIT_DIAGNOSTIC_REMARK = 1,   /* Something about the result. */
  PLAIT_DIAGNOSTIC_ERROR = 2     /* Why the call is about to fail. Its status says the same. */
} plait_diagnostic_kind;

/* `report` may be null. It runs on the caller's thread, during the call that it was given to, and
 * `message` lives until it returns. Plait itself prints nothing. */
typedef struct plait_diagnostics {
  void (*report)(void *data, plait_diagnostic_kind kind, const char *message);
  void *data;
} plait_diagnostics;

/*===--- Programs ---===*/

/* A graph and its weights. It is immutable, so any number of threads may use it at once. */
typedef struct plait_program plait_program;

/* A named size that is fixed if `low` equals `high`, and otherwise limited to that range. */
typedef struct plait_dim {
  const char *name;
  int64_t low, high;
} plait_dim;

typedef struct plait_shape {
  const char *input;
  const int64_t *sizes;
  size_t rank;
} plait_shape;

/* The value of an ONNX input, which then leaves the signature. It is copied. */
typedef struct plait_constant {
  const char *input;
  const plait_tensor *value;
} plait_constant;

/* Records operations on arrays, by NumPy's rules. Any thread may use a graph and its values, but
 * one at a time: a call that finds it in use fails with PLAIT_INVALID_STATE. It stays usable after
 * a failure. */
typedef struct plait_graph plait_graph;

/* An immutable array. Its graph owns it. */
typedef struct plait_value plait_value;

/* An ONNX node. All of it lives until the function that it is given to returns. */
typedef struct plait_node {
  const char *attributes;     /* A JSON object. */
  plait_value *const *inputs; /* One that the node leaves out is null. */
  size_t input_count;
  plait_value **outputs; /* To be filled. */
  size_t output_count;
} plait_node;

/* Stands for the nodes whose op is `name`, which is "domain.OpType". `trace` runs on the caller's
 * thread, during the import, perhaps more than once for a node. Its graph is Plait's to destroy. */
typedef struct plait_custom_op {
  const char *name;
  plait_status *(*trace)(void *data, plait_graph *graph, const plait_node *node);
  void *data;
  /* Whether only the types of the outputs count. The model then calls the plait_function of the
   * same name for their elements, with an empty vector for each input that is left out. */
  bool is_shape_rule;
} plait_custom_op;

/* A name that the model does not have is refused, except that of a custom op. */
typedef struct plait_import_options {
  size_t size;
  const plait_dim *dims;
  size_t dim_count;
  const plait_shape *shapes;
  size_t shape_count;
  const plait_constant *constants;
  size_t constant_count;
  /* The values to return, in place of the model's own outputs. */
  const char *const *outputs;
  size_t output_count;
  /* "f32", "f16" or "bf16": the element type for all floating-point inputs and outputs. */
  const char *io_precision;
  plait_diagnostics diagnostics;
  /* Each is "OUTPUT=INPUT", where a `*` on both sides stands for the same text. A context keeps
   * these outputs and feeds them back, so they leave the signature with their inputs. */
  const char *const *states;
  size_t state_count;
  int64_t max_length; /* The most that a state may grow to. */
  const plait_custom_op *custom_ops;
  size_t custom_op_count;
} plait_import_options;

/* Reads a `.onnx`, `.onnxtxt` or `.mlir` file. Files of external weights are mapped while the
 * program lives. The caller destroys the program. Any thread. */
PLAIT_API PLAIT_CHECKED plait_status *plait_program_import(const char *path,
                                                           const plait_import_options *options,
                                                           plait_program **program);

/* The same for a file's contents. `name` need not exist: its extension gives the format, and its
 * folder, if it has one, holds the external weights. NULL stands for "model.onnx". */
PLAIT_API PLAIT_CHECKED plait_status *
plait_program_import_memory(const void *contents, size_t bytes, const char *name,
                            const plait_import_options *options, plait_program **program);

/* The program's IR, without the elements of its weights. The caller destroys it. Any thread. */
PLAIT_API PLAIT_CHECKED plait_status *plait_program_print(const plait_program *program,
                                                          plait_buffer **text);

/* No other call may be using the program. Does nothing for NULL. */
PLAIT_API void plait_program_destroy(plait_program *program);

/*===--- Compiling ---===*/

/* The strings are those of the command line. */
typedef struct plait_compile_options {
  size_t size;
  const char *target;    /* "cpu", the default, or "cuda". */
  const char *precision; /* "f32", the default, "f16" or "bf16". */
  const char *cpu;       /* Such as "aarch64" or "x86-64-v3,x86-64-v4". By default this machine. */
  const char *arch;      /* The oldest GPU to run on: "sm_80", the default, or "sm_90". */
  const char *weights;   /* A file whose weights replace the program's. */
  const char *dump_ir;   /* A folder for the IR after each pass, and for the generated code. */
  bool no_weights;       /* Makes code only, which gets its weights when it is loaded. */
  bool no_cache;         /* Neither uses nor fills the cache of compiled code on disk. */
  plait_diagnostics diagnostics;
  /* For plait_program_compile, as for loading a file. */
  const plait_function *functions;
  size_t function_count;
} plait_compile_options;

/* Writes a `.plait` file. If the call fails, `path` is as it was. Any thread. */
PLAIT_API PLAIT_CHECKED plait_status *
plait_program_compile_to_file(const plait_program *program, const plait_compile_options *options,
                              const char *path);

/* The contents of that file, for plait_model_load_memory. The caller destroys them. Any thread. */
PLAIT_API PLAIT_CHECKED plait_status *
plait_program_compile_to_memory(const plait_program *program, const plait_compile_options *options,
                                plait_buffer **contents);

/* A model that is ready to run on this machine. The caller releases it. Any thread. */
PLAIT_API PLAIT_CHECKED plait_status *plait_program_compile(const plait_program *program,
                                                            const plait_compile_options *options,
                                                            plait_model **model);

/*===--- Tracing ---===*/

/* The caller destroys the graph. Any thread. */
PLAIT_API PLAIT_CHECKED plait_status *plait_graph_create(plait_graph **graph);

/* Frees its values too. No other call may be using the graph. Does nothing for NULL. */
PLAIT_API void plait_graph_destroy(plait_graph *graph);

/* Adds an input. An axis whose size is -1 may vary, and has its name in `symbols`, which is
 * otherwise not read. Axes of one name have one size. */
PLAIT_API PLAIT_CHECKED plait_status *plait_graph_input(plait_graph *graph, const char *name,
                                                        DLDataType dtype, const int64_t *sizes,
                                                        const char *const *symbols, size_t rank,
                                                        plait_value **value);

/* Copies a tensor into the graph. `name` may be null. */
PLAIT_API PLAIT_CHECKED plait_status *plait_graph_constant(plait_graph *graph, const char *name,
                                                           const plait_tensor *tensor,
                                                           plait_value **value);

/* Traces a branch or a loop's body, in the graph of the op that it was given to, and fills
 * `results`. It runs once, during that op. The values that it makes end when it returns. */
typedef plait_status *(*plait_body_function)(void *data, plait_graph *graph,
                                             plait_value *const *arguments, size_t argument_count,
                                             plait_value **results, size_t result_count);

/* Which fields of an argument count. */
typedef enum plait_argument_kind {
  PLAIT_ARGUMENT_NONE = 0, /* For an optional parameter. */
  PLAIT_ARGUMENT_VALUE,    /* value */
  PLAIT_ARGUMENT_VALUES,   /* values, count */
  PLAIT_ARGUMENT_INT,      /* integer */
  PLAIT_ARGUMENT_INTS,     /* integers, count */
  PLAIT_ARGUMENT_REAL,     /* real */
  PLAIT_ARGUMENT_STRING,   /* string */
  PLAIT_ARGUMENT_DTYPE,    /* dtype */
  PLAIT_ARGUMENT_BODY      /* body, data, and in count the number of its results */
} plait_argument_kind;

typedef struct plait_argument {
  int32_t kind;
  union {
    plait_value *value;
    plait_value *const *values;
    int64_t integer;
    const int64_t *integers;
    double real;
    const char *string;
    DLDataType dtype;
    plait_body_function body;
  } as;
  size_t count;
  void *data;
} plait_argument;

#ifndef __cplusplus
/* Arguments as expressions. The lists live until the end of the enclosing block. */
#define PLAIT_VALUE(x) ((plait_argument){.kind = PLAIT_ARGUMENT_VALUE, .as.value = (x)})
#define PLAIT_INT(x) ((plait_argument){.kind = PLAIT_ARGUMENT_INT, .as.integer = (x)})
#define PLAIT_REAL(x) ((plait_argument){.kind = PLAIT_ARGUMENT_REAL, .as.real = (x)})
#define PLAIT_STRING(x) ((plait_argument){.kind = PLAIT_ARGUMENT_STRING, .as.string = (x)})
#define PLAIT_DTYPE(x) ((plait_argument){.kind = PLAIT_ARGUMENT_DTYPE, .as.dtype = (x)})
#define PLAIT_BODY(function, context, results)                                                     \
  ((plait_argument){PLAIT_ARGUMENT_BODY, {.body = (function)}, (results), (context)})
#define PLAIT_LIST_(which, field, type, ...)                                                       \
  ((plait_argument){.kind = (which),                                                               \
                    .as.field = (type[]){__VA_ARGS__},                                             \
                    .count = sizeof((type[]){__VA_ARGS__}) / sizeof(type)})
#define PLAIT_VALUES(...) PLAIT_LIST_(PLAIT_ARGUMENT_VALUES, values, plait_value *, __VA_ARGS__)
#define PLAIT_INTS(...) PLAIT_LIST_(PLAIT_ARGUMENT_INTS, integers, int64_t, __VA_ARGS__)

/* plait_graph_apply for an op with one result: PLAIT_APPLY(graph, &y, "exp", PLAIT_VALUE(x)). */
#define PLAIT_APPLY(graph, result, op, ...)                                                        \
  plait_graph_apply((graph), (op), (plait_argument[]){__VA_ARGS__},                                \
                    sizeof((plait_argument[]){__VA_ARGS__}) / sizeof(plait_argument), (result), 1)
#endif

/* Adds the op of this name, and fills `results`, of which it must have just so many. Optional
 * arguments at the end may be left out. */
PLAIT_API PLAIT_CHECKED plait_status *plait_graph_apply(plait_graph *graph, const char *op,
                                                        const plait_argument *arguments,
                                                        size_t argument_count,
                                                        plait_value **results, size_t result_count);

/* A line for each op, such as "sum(x: value, axes: ints, keep_dims?: bool) -> value". The caller
 * destroys the text. Any thread. */
PLAIT_API PLAIT_CHECKED plait_status *plait_graph_list_ops(plait_buffer **text);

/* The value's type, without a name. Its graph owns what `type` points to. */
PLAIT_API PLAIT_CHECKED plait_status *plait_value_type(const plait_value *value, plait_port *type);

/* Names the source of the ops that follow, for messages and dumps. */
PLAIT_API PLAIT_CHECKED plait_status *plait_graph_set_location(plait_graph *graph,
                                                               const char *name);

/* Lets the output at this position, which must have the type of `input`, be written over it. */
PLAIT_API PLAIT_CHECKED plait_status *plait_graph_tie(plait_graph *graph, plait_value *input,
                                                      size_t output);

/* Makes the program that has these outputs. All that is left to do with the graph is to destroy
 * it. The caller destroys the program, which may outlive the graph. */
PLAIT_API PLAIT_CHECKED plait_status *plait_graph_finish(plait_graph *graph,
                                                         const char *const *names,
                                                         plait_value *const *outputs, size_t count,
                                                         plait_program **program);

#ifdef __cplusplus
}
#endif

#endif
