/* Runs examples/classifier.onnxtxt from C:
 *
 *   plait compile examples/classifier.onnxtxt -o classifier.plait
 *   cc examples/run_model.c $(pkg-config --cflags --libs plait-runtime) -o run_model
 *   ./run_model classifier.plait
 */
#include <plait/runtime.h>
#include <stdio.h>
#include <stdlib.h>

static void check(plait_status *status) {
  if (status) {
    fprintf(stderr, "error: %s\n", plait_status_message(status));
    plait_status_destroy(status);
    exit(1);
  }
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s classifier.plait\n", argv[0]);
    return 2;
  }
  plait_model *model;
  plait_context *context;
  const plait_signature *signature;
  check(plait_model_load(argv[1], NULL, &model));
  check(plait_model_signature(model, &signature));
  check(plait_context_create(model, NULL, &context));

  float points[2][2] = {{1.0f, 0.0f}, {-0.5f, 2.0f}};
  int64_t sizes[] = {2, 2};
  DLTensor view = {
      .data = points, .device = {kDLCPU, 0}, .ndim = 2, .dtype = {kDLFloat, 32, 1}, .shape = sizes};
  plait_tensor *input, *output;
  check(plait_tensor_wrap(&view, 0, &input));
  check(plait_context_run(context, &input, 1, &output, 1, NULL));

  check(plait_tensor_view(output, &view));
  const float *probabilities = view.data;
  for (int64_t row = 0; row < view.shape[0]; ++row) {
    printf("%s:", signature->outputs[0].name);
    for (int64_t column = 0; column < view.shape[1]; ++column)
      printf(" %.4f", probabilities[row * view.strides[0] + column]);
    printf("\n");
  }

  plait_tensor_release(output);
  plait_tensor_release(input);
  plait_context_destroy(context);
  plait_model_release(model);
  return 0;
}
