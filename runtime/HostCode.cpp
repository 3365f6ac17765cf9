#include "runtime/HostCode.h"

#include "support/Error.h"

#include <cstring>
#include <dlfcn.h>
#include <sys/mman.h>

namespace plait {

HostCode::HostCode(const Executable &executable)
    : file(memfd_create("plait-model", MFD_CLOEXEC)), library(nullptr, dlclose) {
  if (executable.isa > hostIsa())
    throw Error("the model was compiled for AVX-512, which this processor lacks; compile it with "
                "--isa avx2");
  const std::string &code = executable.hostCode;
  if (file.get() < 0 || write(file.get(), code.data(), code.size()) != std::ssize(code))
    throw Error("cannot load the model's code: {}", std::strerror(errno));
  library.reset(dlopen(fmt::format("/proc/self/fd/{}", file.get()).c_str(), RTLD_NOW | RTLD_LOCAL));
  if (!library)
    throw Error("cannot load the model's code: {}", dlerror());
}

void *HostCode::lookUp(const char *name) const {
  void *address = dlsym(library.get(), name);
  if (!address)
    throw Error("the model's code has no function {}", name);
  return address;
}

} // namespace plait
