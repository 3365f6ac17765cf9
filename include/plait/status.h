/* How Plait's C functions report failure. None of them aborts or throws.
 *
 * Each returns NULL on success, and otherwise a status that the caller owns. A function that fails
 * takes ownership of nothing and leaves its results as they were. A null pointer is refused unless
 * the function says what it means, and an array may be null if its count is 0.
 *
 * A status is immutable, and any thread may use it. */
#ifndef PLAIT_STATUS_H
#define PLAIT_STATUS_H

#define PLAIT_API __attribute__((visibility("default")))
#define PLAIT_CHECKED __attribute__((warn_unused_result))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_status plait_status;

typedef enum plait_code {
  PLAIT_OK = 0,
  /* A handle, file, option or tensor that Plait cannot accept, or a device that it cannot use. */
  PLAIT_INVALID_ARGUMENT = 1,
  /* The call is not allowed at this time or on this thread. */
  PLAIT_INVALID_STATE = 2,
  PLAIT_OUT_OF_MEMORY = 3,
  /* For the caller's own failures. */
  PLAIT_CALLBACK_FAILED = 4,
  PLAIT_INTERNAL = 5
} plait_code;

/* A new status with a copy of `message`, which may be null. Only PLAIT_OK gives NULL. */
PLAIT_API PLAIT_CHECKED plait_status *plait_status_create(plait_code code, const char *message);

/* PLAIT_OK for NULL. */
PLAIT_API plait_code plait_status_code(const plait_status *status);

/* UTF-8 text that lives as long as the status. It is empty for NULL. */
PLAIT_API const char *plait_status_message(const plait_status *status);

/* Does nothing for NULL. */
PLAIT_API void plait_status_destroy(plait_status *status);

#ifdef __cplusplus
}
#endif

#endif
