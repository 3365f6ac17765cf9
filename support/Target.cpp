#include "support/Target.h"

#include "support/Error.h"

#include <algorithm>
#include <set>
#include <unistd.h>

namespace plait {
namespace {

Isa parseIsa(std::string_view name) {
  std::string known;
  for (const IsaInfo &info : kIsas) {
    if (info.name == name)
      return info.isa;
    known += fmt::format("{}, ", info.name);
  }
  if (name == "x86-64" || name == "x86-64-v2")
    throw Error("the CPU {} is not supported: Plait's code needs the FMA of x86-64-v3", name);
  throw Error("the CPU '{}' is not one of {}or by itself native", name, known);
}

} // namespace

Target Target::host() {
  Target target = cpu(hostIsa());
  target.isNative = true;
  // Some virtual machines report no cache at all.
  target.l2Bytes = std::max<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 << 10);
  return target;
}

Target Target::cpu(Isa isa) { return Target().withIsa(isa); }

Target Target::cpu(std::string_view names) {
  if (names == "native")
    return host();
  std::set<Isa> isas;
  for (size_t start = 0, end = 0; end != names.size(); start = end + 1) {
    end = std::min(names.find(',', start), names.size());
    isas.insert(parseIsa(names.substr(start, end - start)));
  }
  Target target = cpu(isas.empty() ? parseIsa("") : *isas.begin());
  target.otherIsas.assign(std::next(isas.begin()), isas.end());
  return target;
}

Target Target::cuda(int computeCapability, const Target &host) {
  if (computeCapability != 80 && computeCapability != 90)
    throw Error("sm_{} is not supported; use sm_80 or sm_90, whose code also runs on later GPUs",
                computeCapability);
  Target target = host;
  target.device = Device::Cuda;
  target.computeCapability = computeCapability;
  target.multiprocessors = computeCapability == 80 ? 108 : 132; // A100 and H100.
  return target;
}

Target Target::withIsa(Isa other) const {
  Target target = *this;
  target.isa = other;
  target.otherIsas.clear();
  target.isNative = false;
  target.vectorBytes = infoOf(other).vectorBytes;
  target.vectorRegisters = infoOf(other).vectorRegisters;
  target.l2Bytes = infoOf(other).l2Bytes;
  target.hasByteDot = infoOf(other).hasByteDot;
  return target;
}

Target Target::cpuAlone() const {
  Target target = *this;
  target.device = Device::Cpu;
  target.precision = DType::F32;
  target.computeCapability = target.multiprocessors = 0;
  return target;
}

std::string Target::describe() const {
  return device == Device::Cuda ? fmt::format("sm_{}", computeCapability) : fmt::to_string(isa);
}

} // namespace plait
