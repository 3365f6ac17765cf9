// What every C function does at the boundary: checks pointers, and turns exceptions into a status.
#pragma once

#include "plait/status.h"
#include "runtime/c/Ref.h"
#include "support/Error.h"

#include <span>

struct plait_status : plait::c::Counted { // NOLINT(readability-identifier-naming)
  plait_status(plait_code code, std::string message) : code(code), message(std::move(message)) {}

  const plait_code code;
  const std::string message;
};

namespace plait::c {

/// Null for success.
using Failure = Ref<plait_status>;

/// Becomes PLAIT_INVALID_STATE.
class StateError : public Error {
public:
  using Error::Error;
};

/// Carries the status that a caller's own function has returned out to that caller.
struct CallersFailure {
  Failure status;
};

/// The exception that is being handled, as a status that the caller owns.
plait_status *currentFailure() noexcept;

/// The body of a C function. It may return a status of its own.
template <typename Body> plait_status *guard(Body &&body) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(body())>)
      return body(), nullptr;
    else
      return body();
  } catch (...) {
    return currentFailure();
  }
}

[[noreturn]] void refuseNull(const char *name);

/// What `pointer` points to. Throws Error, with the parameter's name, if it is null.
template <typename T> T &require(T *pointer, const char *name) {
  if (!pointer)
    refuseNull(name);
  return *pointer;
}

template <typename T> std::span<T> requireArray(T *first, size_t count, const char *name) {
  if (!first && count > 0)
    refuseNull(name);
  return {first, count};
}

void copyOptions(const void *given, void *own, size_t ownBytes);

/// A struct that starts with its size, from a caller that may be older or newer than this library.
/// Fields that the caller lacks are zero. Throws Error if it sets one that this library lacks.
template <typename Options> Options readOptions(const Options *given) {
  Options own{};
  if (given)
    copyOptions(given, &own, sizeof(own));
  return own;
}

} // namespace plait::c
