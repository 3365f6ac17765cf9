#include "api/Choices.h"

#include <fmt/ranges.h>
#include <ranges>

namespace plait {
namespace {

template <typename T>
T choose(std::string_view option, const std::string &name,
         const std::map<std::string, T> &choices) {
  if (!choices.contains(name))
    throw Error("{} must be one of '{}', not '{}'", option,
                fmt::join(std::views::keys(choices), "', '"), name);
  return choices.at(name);
}

} // namespace

DType choosePrecision(std::string_view option, const std::string &name) {
  return choose<DType>(option, name,
                       {{"f32", DType::F32}, {"f16", DType::F16}, {"bf16", DType::BF16}});
}

Target chooseTarget(const std::string &device, const std::string &precision,
                    const std::optional<std::string> &cpu, const std::optional<std::string> &arch) {
  bool isGpu = choose<bool>("target", device, {{"cpu", false}, {"cuda", true}});
  if (!isGpu && arch)
    throw Error("arch does not go with the target '{}'", device);
  Target target = Target::cpu(cpu.value_or(isGpu ? "x86-64-v3" : "native"));
  if (isGpu)
    target = Target::cuda(
        choose<int>("arch", arch.value_or("sm_80"), {{"sm_80", 80}, {"sm_90", 90}}), target);
  target.precision = choosePrecision("precision", precision);
  return target;
}

void chooseSize(LoadOptions &options, const std::string &name, SizeRange range) {
  if (range.low < 0 || range.low > range.high)
    throw Error("the size '{}' cannot be from {} to {}", name, range.low, range.high);
  if (options.dims.contains(name) || options.ranges.contains(name))
    throw Error("the size '{}' is given twice", name);
  if (range.low == range.high)
    options.dims[name] = range.low;
  else
    options.ranges[name] = range;
}

} // namespace plait
