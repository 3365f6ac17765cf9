#include "support/Target.h"

#include "support/Error.h"

#include <algorithm>
#include <unistd.h>

namespace plait {

Isa hostIsa() {
  if (!__builtin_cpu_supports("x86-64-v3"))
    throw Error("this processor lacks AVX2 or FMA, which Plait needs");
  return __builtin_cpu_supports("x86-64-v4") ? Isa::Avx512 : Isa::Avx2;
}

Target Target::host() { return cpu(hostIsa()); }

Target Target::cpu(Isa isa) {
  Target target;
  target.isa = isa;
  if (isa == Isa::Avx512) {
    target.vectorBytes = 64;
    target.vectorRegisters = 32;
  }
  // Some virtual machines report no cache at all.
  target.l2Bytes = std::max<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 << 10);
  return target;
}

Target Target::cuda(int computeCapability) {
  if (computeCapability != 80 && computeCapability != 90)
    throw Error("sm_{} is not supported; use sm_80 or sm_90, whose code also runs on later GPUs",
                computeCapability);
  Target target = cpu(Isa::Avx2);
  target.device = Device::Cuda;
  target.computeCapability = computeCapability;
  target.multiprocessors = computeCapability == 80 ? 108 : 132; // A100 and H100.
  return target;
}

std::string Target::describe() const {
  if (device == Device::Cuda)
    return fmt::format("sm_{}", computeCapability);
  return isa == Isa::Avx512 ? "avx512" : "avx2";
}

} // namespace plait
