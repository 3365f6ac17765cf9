#include "runtime/Alternatives.h"

#include "support/Error.h"

#include <algorithm>
#include <fmt/ranges.h>
#include <utility>

namespace plait {

std::vector<Isa> isasOf(const Executable &executable) {
  std::vector<Isa> isas{executable.isa};
  for (const Executable &alternative : executable.alternatives)
    isas.push_back(alternative.isa);
  std::ranges::sort(isas);
  return isas;
}

Executable chooseAlternative(Executable executable) {
  std::vector<Isa> isas = isasOf(executable);
  auto best = std::find_if(isas.rbegin(), isas.rend(), runsHere);
  if (best == isas.rend())
    throw Error("the model was compiled for {}, and this processor lacks {}",
                fmt::join(isas, " and "), fmt::join(missingFeatures(isas.front()), ", "));
  std::vector<Executable> others = std::exchange(executable.alternatives, {});
  if (auto chosen = std::ranges::find(others, *best, &Executable::isa); chosen != others.end())
    std::swap(executable, *chosen);
  executable.alternatives = std::move(others);
  return executable;
}

} // namespace plait
