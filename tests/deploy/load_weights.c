/* Loads a model of one f32[2, 24] input through the C API, and prints its output for a ramp:
 *
 *   load-weights MODEL.plait [WEIGHTS.safetensors]
 *
 * Without a file, every weight on the model's list is a view of the one number 0.5. */
#include "plait/runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WEIGHTS = 16, INPUT_COUNT = 48 };

typedef struct weight_list {
  char *names[MOST_WEIGHTS];
  plait_tensor *tensors[MOST_WEIGHTS];
  size_t count;
} weight_list;

static void check(plait_status *status) {
  if (status) {
    fprintf(stderr, "%s\n", plait_status_message(status));
    exit(1);
  }
}

static plait_tensor *wrap(float *data, size_t rank, const int64_t *sizes, int64_t *strides) {
  DLTensor view = {data, {kDLCPU, 0}, (int)rank, {kDLFloat, 32, 1}, (int64_t *)sizes, strides, 0};
  plait_tensor *tensor = NULL;
  check(plait_tensor_wrap(&view, 0, &tensor));
  return tensor;
}

static float half = 0.5F;

static void add_weight(void *user, const plait_weight *weight) {
  weight_list *list = user;
  int64_t strides[] = {0, 0};
  list->names[list->count] = strdup(weight->name);
  list->tensors[list->count++] = wrap(&half, weight->rank, weight->sizes, strides);
}

static plait_model *load(const char *path, const char *weights_path) {
  weight_list list = {0};
  plait_load_options options = {.size = sizeof options, .weights_path = weights_path};
  if (!weights_path) {
    check(plait_file_list_weights(path, add_weight, &list));
    options.weight_names = (const char *const *)list.names;
    options.weights = list.tensors;
    options.weight_count = list.count;
  }
  plait_model *model = NULL;
  check(plait_model_load(path, &options, &model));
  half = 0; /* The model has its own copy. */
  for (size_t i = 0; i < list.count; ++i) {
    free(list.names[i]);
    plait_tensor_release(list.tensors[i]);
  }
  return model;
}

int main(int argc, char **argv) {
  plait_model *model = load(argv[1], argc > 2 ? argv[2] : NULL);
  float ramp[INPUT_COUNT];
  for (int i = 0; i < INPUT_COUNT; ++i)
    ramp[i] = (float)i;
  plait_tensor *input = wrap(ramp, 2, (int64_t[]){2, INPUT_COUNT / 2}, NULL), *output = NULL;
  plait_context *context = NULL;
  check(plait_context_create(model, NULL, &context));
  check(plait_context_run(context, &input, 1, &output, 1, NULL));
  DLTensor result;
  check(plait_tensor_view(output, &result));
  for (int64_t i = 0; i < result.shape[0]; ++i)
    printf("%.9g\n", ((const float *)result.data)[i]);
  plait_tensor_release(output);
  plait_tensor_release(input);
  plait_context_destroy(context);
  plait_model_release(model);
  return 0;
}
