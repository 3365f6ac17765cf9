#include "runtime/Backend.h"

#include "runtime/cpu/CpuBackend.h"
#include "support/Error.h"

namespace plait {

std::unique_ptr<Backend> createBackend(const Executable &executable) {
  if (executable.device != Device::Cpu)
    throw Error("this runtime cannot run a model that was compiled for a GPU");
  return createCpuBackend(executable);
}

} // namespace plait
