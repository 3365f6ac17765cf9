#include "support/Isa.h"

#include "support/Error.h"

#include <fmt/ranges.h>
#include <ranges>

namespace plait {

#ifdef __aarch64__

std::vector<std::string_view> missingFeatures(Isa isa) {
  if (isa == Isa::Neon)
    return {};
  return {"the x86-64 instruction set"};
}

#else

std::vector<std::string_view> missingFeatures(Isa isa) {
  if (isa == Isa::Neon)
    return {"the AArch64 instruction set"};
  std::vector<std::string_view> missing;
  // The built-in takes only a literal. It also checks that the system saves the wide registers.
#define PLAIT_NEED(feature) (__builtin_cpu_supports(feature) ? void() : missing.push_back(feature))
  PLAIT_NEED("x86-64-v2");
  PLAIT_NEED("avx");
  PLAIT_NEED("avx2");
  PLAIT_NEED("bmi");
  PLAIT_NEED("bmi2");
  PLAIT_NEED("f16c");
  PLAIT_NEED("fma");
  PLAIT_NEED("lzcnt");
  PLAIT_NEED("movbe");
  if (isa == Isa::Avx2Vnni)
    PLAIT_NEED("avxvnni");
  if (isa == Isa::Avx512 || isa == Isa::Avx512Vnni) {
    PLAIT_NEED("avx512f");
    PLAIT_NEED("avx512bw");
    PLAIT_NEED("avx512cd");
    PLAIT_NEED("avx512dq");
    PLAIT_NEED("avx512vl");
  }
  if (isa == Isa::Avx512Vnni)
    PLAIT_NEED("avx512vnni");
#undef PLAIT_NEED
  return missing;
}

#endif

Isa hostIsa() {
  for (const IsaInfo &info : std::views::reverse(kIsas))
    if (runsHere(info.isa))
      return info.isa;
  throw Error("this processor lacks {}, which Plait's code needs",
              fmt::join(missingFeatures(Isa::Avx2), ", "));
}

} // namespace plait
