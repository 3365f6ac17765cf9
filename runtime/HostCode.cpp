#include "runtime/HostCode.h"

#include "runtime/Descriptor.h"
#include "runtime/Files.h"
#include "support/Error.h"

#include <atomic>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <utility>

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

/// Profilers read the kernels' names from a file, and cannot find one that is only in memory.
/// `perf` gives the command that it runs PERF_BUILDID_DIR, which is its own cache of binaries.
const char *folderForProfilers() {
  const char *chosen = secure_getenv("PLAIT_CODE_DIR");
  bool isChosen = chosen && *chosen;
  const char *folder = isChosen ? chosen : secure_getenv("PERF_BUILDID_DIR");
  if (!folder)
    return nullptr;
  mkdir(folder, S_IRWXU);
  return isChosen || access(folder, W_OK) == 0 ? folder : nullptr;
}

Descriptor fileHolding(const std::string &code) {
  if (const char *folder = folderForProfilers()) {
    std::string path = fmt::format("{}/plait-{:016x}.so", folder, std::hash<std::string>()(code));
    writeAtomically(path, [&](std::ostream &out) { out << code; });
    return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  }
  int file = memfd_create("plait-model", MFD_CLOEXEC);
  if (file >= 0 && write(file, code.data(), code.size()) != std::ssize(code))
    close(std::exchange(file, -1));
  return Descriptor(file);
}

} // namespace

HostCode::HostCode(const Executable &executable) : library(nullptr, dlclose) {
  Descriptor file = fileHolding(executable.hostCode);
  if (file.get() < 0)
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
