/* Compiles a model and runs it on ones, then does the same with a function that it traces.
 *
 *   cc embed.c $(plait-config --cflags --libs) -o embed && ./embed ../classifier.onnxtxt */
#include <plait/compiler.h>

#include <stdio.h>
#include <stdlib.h>

enum { kMostPorts = 16, kMostAxes = 8 };
static const DLDataType kFloat = {kDLFloat, 32, 1};

static void check(plait_status *status) {
  if (status) {
    fprintf(stderr, "%s\n", plait_status_message(status));
    exit(1);
  }
}

static void print_remarks(void *stream, plait_diagnostic_kind kind, const char *message) {
  if (kind == PLAIT_DIAGNOSTIC_REMARK)
    fprintf(stream, "%s\n", message);
}

/* Sizes that may vary are 2. */
static plait_tensor *ones_for(const plait_port *port) {
  if (port->dtype.code != kDLFloat || port->dtype.bits != 32 || port->rank > kMostAxes)
    check(plait_status_create(PLAIT_INVALID_ARGUMENT, "this example takes only float inputs"));
  int64_t sizes[kMostAxes], count = 1;
  for (size_t axis = 0; axis < port->rank; ++axis)
    count *= sizes[axis] = port->sizes[axis] < 0 ? 2 : port->sizes[axis];
  plait_tensor *tensor;
  DLTensor view;
  check(plait_tensor_create(kFloat, sizes, port->rank, (DLDevice){kDLCPU, 0}, &tensor));
  check(plait_tensor_view(tensor, &view));
  for (int64_t i = 0; i < count; ++i)
    ((float *)view.data)[i] = 1;
  return tensor;
}

static void compile_and_run(const plait_program *program) {
  plait_compile_options options = {.size = sizeof options, .diagnostics = {print_remarks, stdout}};
  plait_model *model;
  plait_context *context;
  const plait_signature *ports;
  check(plait_program_compile(program, &options, &model));
  check(plait_context_create(model, NULL, &context));
  check(plait_model_signature(model, &ports));
  if (ports->input_count > kMostPorts || ports->output_count > kMostPorts)
    check(plait_status_create(PLAIT_INVALID_ARGUMENT, "this example takes smaller models"));

  plait_tensor *inputs[kMostPorts], *outputs[kMostPorts];
  for (size_t i = 0; i < ports->input_count; ++i)
    inputs[i] = ones_for(&ports->inputs[i]);
  check(plait_context_run(context, inputs, ports->input_count, outputs, ports->output_count, NULL));
  for (size_t i = 0; i < ports->output_count; ++i) {
    DLTensor view;
    check(plait_tensor_view(outputs[i], &view));
    if (view.dtype.code == kDLFloat && view.dtype.bits == 32)
      printf("%s starts with %g\n", ports->outputs[i].name, *(float *)view.data);
    plait_tensor_release(outputs[i]);
  }
  for (size_t i = 0; i < ports->input_count; ++i)
    plait_tensor_release(inputs[i]);
  plait_context_destroy(context);
  plait_model_release(model);
}

/* total = sum(x * 2.5, axis=1), for any number of rows. */
static plait_program *trace(void) {
  plait_graph *graph;
  plait_value *x, *y;
  plait_program *program;
  check(plait_graph_create(&graph));
  check(plait_graph_input(graph, "x", kFloat, (int64_t[]){-1, 4}, (const char *[]){"rows", NULL}, 2,
                          &x));
  check(PLAIT_APPLY(graph, &y, "multiply", PLAIT_VALUE(x), PLAIT_REAL(2.5)));
  check(PLAIT_APPLY(graph, &y, "sum", PLAIT_VALUE(y), PLAIT_INTS(1)));
  check(plait_graph_finish(graph, (const char *[]){"total"}, &y, 1, &program));
  plait_graph_destroy(graph);
  return program;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "Usage: embed MODEL\n");
    return 2;
  }
  plait_program *programs[2] = {NULL, trace()};
  check(plait_program_import(argv[1], NULL, &programs[0]));
  for (int i = 0; i < 2; ++i) {
    compile_and_run(programs[i]);
    plait_program_destroy(programs[i]);
  }
  return 0;
}
