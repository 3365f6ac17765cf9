/* The engine's lists of handles, as a C compiler sees them. */
#include "plait/engine.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { kCount = 3, kRepeats = 200 };

static const char *current;
static int failures;
static plait_engine *engine;
static int64_t cells[kCount];
static plait_tensor *tensors[kCount];

static void expect(int holds, int line) {
  if (!holds) {
    printf("%s fails at line %d\n", current, line);
    ++failures;
  }
}

static int consume(plait_status *status, plait_code code, const char *message) {
  int matches = plait_status_code(status) == code && !strcmp(plait_status_message(status), message);
  plait_status_destroy(status);
  return matches;
}

#define EXPECT(claim) expect(claim, __LINE__)
#define EXPECT_OK(call) EXPECT(consume(call, PLAIT_OK, ""))
#define EXPECT_REFUSED(call, message) EXPECT(consume(call, PLAIT_INVALID_ARGUMENT, message))

static plait_status *increment(void *cell, void *stream) {
  ++*(int64_t *)cell;
  return stream ? plait_status_create(PLAIT_CALLBACK_FAILED, "a stream on the host") : NULL;
}

static plait_status *addUp(void *data, void *stream) {
  cells[2] += cells[0] + cells[1];
  return NULL;
}

static void takesNoHandles(void) {
  EXPECT_OK(plait_engine_push(engine, increment, cells, NULL, 0, NULL, 0, NULL));
  EXPECT_OK(plait_engine_wait_all(engine));
  EXPECT(cells[0] == 1);
}

static void takesOneHandle(void) {
  for (int i = 0; i < kRepeats; ++i)
    EXPECT_OK(plait_engine_push(engine, increment, cells, NULL, 0, &tensors[0], 1, NULL));
  EXPECT_OK(plait_engine_wait(engine, tensors[0]));
  EXPECT(cells[0] == kRepeats);
}

static void takesSeveralHandles(void) {
  for (int i = 0; i < kRepeats; ++i) {
    EXPECT_OK(
        plait_engine_push(engine, increment, &cells[i % 2], NULL, 0, &tensors[i % 2], 1, NULL));
    EXPECT_OK(plait_engine_push(engine, addUp, NULL, (plait_tensor *[]){tensors[1], tensors[0]}, 2,
                                &tensors[2], 1, NULL));
  }
  EXPECT_OK(plait_engine_wait(engine, tensors[2]));
  EXPECT(cells[2] == kRepeats * (kRepeats + 1) / 2);
}

static void takesARepeatedHandle(void) {
  plait_tensor *reads[] = {tensors[1], tensors[1]}, *writes[] = {tensors[0], tensors[0]};
  for (int i = 0; i < kRepeats; ++i)
    EXPECT_OK(plait_engine_push(engine, increment, cells, reads, 2, writes, 2, NULL));
  EXPECT_OK(plait_engine_wait(engine, tensors[0]));
  EXPECT(cells[0] == kRepeats);
}

static void takesAHandleInBothLists(void) {
  for (int i = 0; i < kRepeats; ++i)
    EXPECT_OK(plait_engine_push(engine, increment, cells, tensors, kCount, tensors, 1, NULL));
  EXPECT_OK(plait_engine_wait(engine, tensors[0]));
  EXPECT(cells[0] == kRepeats);
}

static void countRelease(void *cell) { ++*(int64_t *)cell; }

static void refusesNullHandlesAndTakesNothingOver(void) {
  plait_tensor *withNull[] = {tensors[0], NULL};
  plait_task_options options = {.size = sizeof options, .release = countRelease};
  EXPECT_REFUSED(plait_engine_push(engine, increment, cells, withNull, 2, NULL, 0, &options),
                 "`reads[1]` is null");
  EXPECT_REFUSED(plait_engine_push(engine, increment, cells, NULL, 0, withNull, 2, &options),
                 "`writes[1]` is null");
  EXPECT_REFUSED(plait_engine_push(engine, increment, cells, NULL, 1, NULL, 0, &options),
                 "`reads` is null");
  EXPECT_REFUSED(plait_engine_push(NULL, increment, cells, NULL, 0, NULL, 0, &options),
                 "`engine` is null");
  EXPECT_REFUSED(plait_engine_push_async(engine, NULL, cells, NULL, 0, NULL, 0, &options),
                 "`callback` is null");
  EXPECT_REFUSED(plait_engine_push_run(engine, NULL, NULL, 0, NULL, 0, NULL), "`model` is null");
  EXPECT_REFUSED(plait_engine_clear_failure(engine, NULL), "`tensor` is null");
  EXPECT_REFUSED(plait_engine_wait(engine, NULL), "`tensor` is null");
  EXPECT_REFUSED(plait_engine_wait_all(NULL), "`engine` is null");
  EXPECT_REFUSED(plait_engine_create(NULL, NULL), "`engine` is null");
  EXPECT_REFUSED(plait_completion_finish(NULL, NULL), "`completion` is null");
  EXPECT_OK(plait_engine_wait_all(engine));
  EXPECT(cells[0] == 0);
}

static void *failLater(void *completion) {
  return plait_completion_finish(completion, plait_status_create(PLAIT_CALLBACK_FAILED, "late"));
}

static void handOver(void *thread, void *stream, plait_completion *completion) {
  pthread_create(thread, NULL, failLater, completion);
}

static void passesOnAFailureFromAnotherThread(void) {
  pthread_t thread;
  EXPECT_OK(plait_engine_push_async(engine, handOver, &thread, NULL, 0, tensors, 1, NULL));
  EXPECT_OK(plait_engine_push(engine, increment, &cells[1], tensors, 1, &tensors[1], 1, NULL));
  EXPECT(consume(plait_engine_wait(engine, tensors[1]), PLAIT_CALLBACK_FAILED, "late"));
  EXPECT(cells[1] == 0);
  pthread_join(thread, NULL);
}

static void run(void (*test)(void), const char *name) {
  current = name;
  EXPECT_OK(plait_engine_create(NULL, &engine));
  for (int i = 0; i < kCount; ++i) {
    cells[i] = 0;
    DLTensor view = {.data = &cells[i], .device = {kDLCPU, 0}, .dtype = {kDLInt, 64, 1}};
    EXPECT_OK(plait_tensor_wrap(&view, 0, &tensors[i]));
  }
  test();
  EXPECT_OK(plait_engine_destroy(engine));
  for (int i = 0; i < kCount; ++i)
    plait_tensor_release(tensors[i]);
}

#define RUN(test) run(test, #test)

int main(void) {
  RUN(takesNoHandles);
  RUN(takesOneHandle);
  RUN(takesSeveralHandles);
  RUN(takesARepeatedHandle);
  RUN(takesAHandleInBothLists);
  RUN(refusesNullHandlesAndTakesNothingOver);
  RUN(passesOnAFailureFromAnotherThread);
  return failures > 0;
}
