#include "tools/cli/Report.h"

#include "ir/reference/Elements.h"
#include "runtime/Alternatives.h"
#include "runtime/Weights.h"

#include <algorithm>
#include <cmath>
#include <fmt/ranges.h>
#include <set>

namespace plait {
namespace {

std::string describeBytes(int64_t bytes) {
  if (bytes < 1 << 10)
    return fmt::format("{} B", bytes);
  if (bytes < 1 << 20)
    return fmt::format("{:.1f} KiB", std::ldexp(bytes, -10));
  return fmt::format("{:.1f} MiB", std::ldexp(bytes, -20));
}

std::string describeArena(const Executable &executable) {
  if (executable.arenaBytes < 0)
    return fmt::format("an arena that depends on {}", fmt::join(executable.symbols, ", "));
  return fmt::format("an arena of {}", describeBytes(executable.arenaBytes));
}

std::string describeTarget(const Executable &executable) {
  std::string cpus = fmt::to_string(fmt::join(isasOf(executable), ", "));
  if (executable.device == Device::Cuda)
    return fmt::format("cuda, {}, hosted by {}",
                       Target::cuda(executable.computeCapability).describe(), cpus);
  return "cpu, " + cpus;
}

std::string describeNumber(double number) { return fmt::format("{:.6g}", number); }
std::string describeNumber(reference::Integer number) { return fmt::format("{}", number); }

template <typename Number> std::string describeElements(std::vector<Number> numbers) {
  constexpr size_t kShown = 8;
  std::vector<std::string> first;
  for (size_t i = 0; i < std::min(numbers.size(), kShown); ++i)
    first.push_back(describeNumber(numbers[i]));
  if (numbers.size() <= kShown)
    return fmt::format("[{}]", fmt::join(first, ", "));

  std::string text = fmt::format("[{}, ...]", fmt::join(first, ", "));
  auto isNan = [](Number number) { return std::isnan(static_cast<double>(number)); };
  if (size_t nans = std::erase_if(numbers, isNan))
    text += fmt::format(", {} NaN", nans);
  if (numbers.empty())
    return text;
  auto [low, high] = std::ranges::minmax(numbers);
  double mean = 0;
  for (Number number : numbers)
    mean += static_cast<double>(number) / numbers.size();
  return fmt::format("{}, min {}, mean {}, max {}", text, describeNumber(low), describeNumber(mean),
                     describeNumber(high));
}

} // namespace

void printReport(const std::filesystem::path &file, const Executable &executable) {
  int64_t weightBytes = 0;
  for (const Tensor &weight : executable.weights)
    weightBytes += std::ssize(weight.bytes());
  fmt::println("{}", file.string());
  for (const Port &input : executable.inputs)
    fmt::println("  input    {}: {}", input.name, describeType(input));
  for (const Port &output : executable.outputs)
    fmt::println("  output   {}: {}", output.name, describeType(output));
  for (const Port &state : executable.states)
    if (state.tiedOutput >= 0)
      fmt::println("  state    {}: {}", state.name, describeType(state));
  std::set<std::string> callbacks;
  for (const CallbackSite &site : executable.callbacks)
    if (callbacks.insert(site.name).second)
      fmt::println("  callback {}", site.name);
  fmt::println("  target   {}", describeTarget(executable));
  fmt::println("  ops      {}", executable.opCount);
  fmt::println("  kernels  {} ({} distinct)", executable.launchCount, executable.kernels.size());
  fmt::println("  memory   {} of weights{}, {}", describeBytes(weightBytes),
               hasWeights(executable) ? "" : " to be supplied", describeArena(executable));
}

void printWeights(const SourceWeights &sources) {
  for (const SourceWeight &source : sources.all)
    if (source.isListed())
      fmt::println("{}: {}", source.name, describeType(source));
}

void printSummary(const NamedTensors &arrays) {
  for (const auto &[name, array] : arrays)
    fmt::println("{}: {} {}", name, describeType(array),
                 reference::withNumberType(array.dtype(), [&]<typename Number>(Number) {
                   return describeElements(reference::read<Number>(array));
                 }));
}

} // namespace plait
