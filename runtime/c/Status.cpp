#include "runtime/c/Status.h"

#include "support/Memory.h"

#include <algorithm>
#include <cstring>

namespace plait::c {
namespace {

/// For when not even a status can be allocated. Its first reference is never dropped.
plait_status outOfMemory(PLAIT_OUT_OF_MEMORY, "out of memory");

} // namespace

plait_status *currentFailure() noexcept {
  try {
    throw;
  } catch (const CallersFailure &failure) {
    return Failure(failure.status).leak();
  } catch (const StateError &error) {
    return plait_status_create(PLAIT_INVALID_STATE, error.what());
  } catch (const OutOfMemory &error) {
    return plait_status_create(PLAIT_OUT_OF_MEMORY, error.what());
  } catch (const Error &error) {
    return plait_status_create(PLAIT_INVALID_ARGUMENT, error.what());
  } catch (const std::bad_alloc &) {
    return Failure(&outOfMemory).leak();
  } catch (const std::exception &error) {
    return plait_status_create(PLAIT_INTERNAL, error.what());
  } catch (...) {
    return plait_status_create(PLAIT_INTERNAL, "an unknown exception was thrown");
  }
}

void refuseNull(const char *name) { throw Error("`{}` is null", name); }

void copyOptions(const void *given, void *own, size_t ownBytes) {
  constexpr size_t kLargest = 4096;
  size_t bytes = *static_cast<const size_t *>(given);
  if (bytes < sizeof(size_t) || bytes > kLargest)
    throw Error("the options' `size` is {}; set it to the size of their struct", bytes);
  std::string_view fields(static_cast<const char *>(given), bytes);
  if (fields.find_first_not_of('\0', ownBytes) != fields.npos)
    throw Error("the options set a field that this release of Plait does not have");
  std::memcpy(own, given, std::min(bytes, ownBytes));
}

} // namespace plait::c

using namespace plait::c;

plait_status *plait_status_create(plait_code code, const char *message) {
  try {
    return code == PLAIT_OK ? nullptr : new plait_status(code, message ? message : "");
  } catch (const std::bad_alloc &) {
    return currentFailure();
  }
}

plait_code plait_status_code(const plait_status *status) {
  return status ? status->code : PLAIT_OK;
}

const char *plait_status_message(const plait_status *status) {
  return status ? status->message.c_str() : "";
}

void plait_status_destroy(plait_status *status) { Failure::adopt(status); }
