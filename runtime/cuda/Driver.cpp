#include "runtime/cuda/Driver.h"

#include "support/Error.h"

#include <atomic>
#include <dlfcn.h>

namespace plait::cuda {
namespace {

constinit std::atomic<const Driver *> chosen;

} // namespace

Driver openDriver(const char *library) {
  void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    throw Error("the model was compiled for a GPU, and there is no NVIDIA driver: {}", dlerror());
  auto find = [&]<typename Function>(Function &function, const char *name) {
    function = reinterpret_cast<Function>(dlsym(handle, name));
    if (!function)
      throw Error("the NVIDIA driver is too old: it has no {}", name);
  };
  Driver driver{};
  // cuda.h defines some names as versioned ones, which the inner macro gets to see.
#define PLAIT_QUOTE(name) #name
#define PLAIT_FIND(name) find(driver.name, PLAIT_QUOTE(name));
  PLAIT_DRIVER_FUNCTIONS(PLAIT_FIND)
#undef PLAIT_FIND
#undef PLAIT_QUOTE
  return driver;
}

const Driver &systemDriver() {
  if (const Driver *driver = chosen)
    return *driver;
  static const Driver installed = openDriver();
  return installed;
}

void replaceSystemDriver(const Driver &driver) { chosen = &driver; }

} // namespace plait::cuda
