#include "runtime/HostCode.h"

#include "runtime/Descriptor.h"
#include "support/Error.h"

#include <atomic>
#include <cstring>
#include <dlfcn.h>
#include <fmt/ranges.h>
#include <sys/mman.h>

namespace plait {
namespace {

/// The loader takes a path that it has seen for the library that it found there, and descriptors
/// are reused. So each path spells out a serial number, with `./` for a one and `/` for a zero.
std::string uniquePathOf(const Descriptor &file) {
  static std::atomic<uint64_t> serial;
  std::string path = "/proc/self/fd/";
  // The address tells apart the copies of this runtime in one process.
  for (uint64_t bits : {++serial, reinterpret_cast<uint64_t>(&serial)})
    for (int bit = 0; bit < 64; ++bit)
      path += bits >> bit & 1 ? "./" : "/";
  return path + std::to_string(file.get());
}

} // namespace

HostCode::HostCode(const Executable &executable) : library(nullptr, dlclose) {
  if (!runsHere(executable.isa))
    throw Error("the model was compiled for {}, and this processor lacks {}", executable.isa,
                fmt::join(missingFeatures(executable.isa), ", "));
  const std::string &code = executable.hostCode;
  Descriptor file(memfd_create("plait-model", MFD_CLOEXEC));
  if (file.get() < 0 || write(file.get(), code.data(), code.size()) != std::ssize(code))
    throw Error("cannot load the model's code: {}", std::strerror(errno));
  library.reset(dlopen(uniquePathOf(file).c_str(), RTLD_NOW | RTLD_LOCAL));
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
