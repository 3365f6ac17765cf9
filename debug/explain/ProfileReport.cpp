// A profile as a table, as JSON, and as a Chrome trace.
#include "debug/explain/Format.h"
#include "debug/explain/Profile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace plait {
namespace {

using llvm::json::Object;
using Step = Description::Step;

constexpr double kGiga = 1e9, kMilli = 1e-3, kMicro = 1e-6;

double numberOf(const Expr &count) { return static_cast<double>(count.constantTerm()); }
double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

/// The calls of one kernel in one run, summed.
struct Row {
  const Description::Kernel *kernel;
  int64_t calls = 0;
  double seconds = 0, flops = 0, bytes = 0;
  double computeSeconds = 0, memorySeconds = 0; ///< The least that each could take.

  double gflops() const { return ratio(flops, seconds) / kGiga; }
  double gbytes() const { return ratio(bytes, seconds) / kGiga; }
  double shareOfRoof() const { return ratio(std::max(computeSeconds, memorySeconds), seconds); }
  const char *bound() const { return computeSeconds > memorySeconds ? "compute" : "memory"; }
};

/// A weight was last read a whole run ago, and so is in a cache only if all of them fit. The other
/// tensors may have just been written.
double memorySecondsOf(const Step &step, int64_t allWeightBytes, const Roofline &roofline) {
  Expr others = step.bytes() - step.weightBytes();
  auto [reading, updating] = roofline.bandwidthOver(others.constantTerm());
  return std::max(numberOf(step.weightBytes()) / roofline.bandwidthOver(allWeightBytes).reading,
                  numberOf(others) / std::max(reading, updating));
}

/// The slowest first.
std::vector<Row> rowsOf(const Profile &profile) {
  const Description &description = profile.description;
  llvm::StringSet<> weights;
  int64_t allWeightBytes = 0;
  for (auto [step, time] : llvm::zip(description.steps, profile.steps))
    for (const Description::Operand &operand : step.operands)
      if (time.calls > 0 && operand.isWeight && weights.insert(operand.name).second)
        allWeightBytes += operand.bytes.constantTerm();

  std::vector<Row> rows;
  for (const Description::Kernel &kernel : description.kernels) {
    Row row{&kernel};
    for (size_t number : kernel.steps) {
      const Step &step = description.steps[number];
      auto calls = static_cast<double>(profile.steps[number].calls);
      row.calls += profile.steps[number].calls;
      row.seconds += profile.steps[number].seconds;
      row.flops += calls * numberOf(kernel.flops);
      row.bytes += calls * numberOf(step.bytes());
      row.memorySeconds += calls * memorySecondsOf(step, allWeightBytes, profile.roofline);
    }
    row.computeSeconds = row.flops / profile.roofline.peaks.at(kernel.arithmetic);
    if (row.calls > 0)
      rows.push_back(row);
  }
  std::ranges::stable_sort(rows, std::greater(), &Row::seconds);
  return rows;
}

/// Such as `f32[8, 64], f32[64, 16] -> f32[8, 16]`.
std::string shapesOf(const Step &step) {
  auto typeOf = [](const auto &part) { return format_as(part.type); };
  return fmt::format("{} -> {}", llvm::join(llvm::map_range(step.operands, typeOf), ", "),
                     llvm::join(llvm::map_range(step.results, typeOf), ", "));
}

/// The source of the op that the kernel is named for comes first.
std::string summarizeSources(const Row &row, const Description &description) {
  const Step &first = description.steps[row.kernel->steps.front()];
  std::string chief = first.sources.empty() ? "" : first.sources.front();
  for (const Description::Op &op : llvm::reverse(first.ops))
    if (row.kernel->name.ends_with("_" + op.name) && !op.sources.empty())
      chief = op.sources.front();
  llvm::StringSet<> all;
  for (size_t number : row.kernel->steps)
    all.insert_range(description.steps[number].sources);
  return printable(chief) + (all.size() > 1 ? fmt::format(" and {} more", all.size() - 1) : "");
}

std::string textOf(const Roofline &roofline) {
  std::string text = "Roofline:";
  for (auto [dtype, peak] : roofline.peaks)
    text += fmt::format(" {:.4g} GFLOP/s in {},", peak / kGiga, dtype);
  text += fmt::format(" {:.4g} GB/s from memory", roofline.memory().reading / kGiga);
  if (roofline.bandwidths.size() > 1)
    text += fmt::format(" and up to {:.4g} from caches", roofline.bandwidthOver(0).reading / kGiga);
  return text;
}

Object jsonOf(const Roofline &roofline) {
  Object peaks;
  for (auto [dtype, peak] : roofline.peaks)
    peaks[fmt::to_string(dtype)] = peak / kGiga;
  return Object{{"gflops", std::move(peaks)},
                {"memory_gbps", roofline.memory().reading / kGiga},
                {"bandwidths", jsonArray(roofline.bandwidths, [](const auto &entry) {
                   return Object{{"bytes", entry.first},
                                 {"read_gbps", entry.second.reading / kGiga},
                                 {"update_gbps", entry.second.updating / kGiga}};
                 })}};
}

Object jsonOf(const Row &row, const Profile &profile) {
  const std::vector<Step> &steps = profile.description.steps;
  return Object{{"name", row.kernel->name},
                {"calls", row.calls},
                {"ms", row.seconds / kMilli},
                {"flops", row.flops},
                {"bytes", row.bytes},
                {"gflops", row.gflops()},
                {"gbps", row.gbytes()},
                {"roofline_share", row.shareOfRoof()},
                {"bound", row.bound()},
                {"shapes", shapesOf(steps[row.kernel->steps.front()])},
                {"schedule", row.kernel->schedule},
                {"steps", jsonArray(row.kernel->steps, [&](size_t number) {
                   return Object{{"step", number},
                                 {"calls", profile.steps[number].calls},
                                 {"ms", profile.steps[number].seconds / kMilli},
                                 {"sources", steps[number].sources}};
                 })}};
}

} // namespace

std::string toText(const Profile &profile) {
  constexpr auto kLine = "{:<16} {:>6} {:>9} {:>6} {:>8} {:>7} {:>5} {:<8} {}\n";
  std::vector<Row> rows = rowsOf(profile);
  double inKernels = 0;
  for (const Row &row : rows)
    inKernels += row.seconds;
  std::string text = textOf(profile.roofline) + "\n\n";
  text += fmt::format(kLine, "kernel", "calls", "ms", "time", "GFLOP/s", "GB/s", "roof", "bound",
                      "source and shapes");
  for (const Row &row : rows) {
    const Step &first = profile.description.steps[row.kernel->steps.front()];
    text +=
        fmt::format(kLine, row.kernel->name, row.calls, fmt::format("{:.4f}", row.seconds / kMilli),
                    fmt::format("{:.1f}%", 100 * ratio(row.seconds, inKernels)),
                    fmt::format("{:.1f}", row.gflops()), fmt::format("{:.1f}", row.gbytes()),
                    fmt::format("{:.0f}%", 100 * row.shareOfRoof()), row.bound(),
                    summarizeSources(row, profile.description) + ": " + shapesOf(first));
  }
  return text + fmt::format("\nKernels take {:.4g} ms of a profiled run's {:.4g} ms ({} runs).\n",
                            inKernels / kMilli, profile.seconds / kMilli, profile.runs);
}

std::string toJson(const Profile &profile) {
  return printJson(Object{{"run_ms", profile.seconds / kMilli},
                          {"runs", profile.runs},
                          {"roofline", jsonOf(profile.roofline)},
                          {"kernels", jsonArray(rowsOf(profile), [&](const Row &row) {
                             return jsonOf(row, profile);
                           })}});
}

std::string toChromeTrace(const Profile &profile) {
  const Description &description = profile.description;
  std::string text;
  for (const Profile::Call &call : profile.timeline) {
    Object event{{"name", "copy"},
                 {"ph", "X"},
                 {"pid", 0},
                 {"tid", 0},
                 {"ts", call.begin / kMicro},
                 {"dur", (call.end - call.begin) / kMicro}};
    if (call.step) {
      const Step &step = description.steps[*call.step];
      event["name"] = description.nameOf(step);
      event["args"] =
          Object{{"step", *call.step}, {"sources", step.sources}, {"shapes", shapesOf(step)}};
    }
    text += (text.empty() ? "" : ",\n") + printJson(std::move(event));
  }
  return fmt::format("{{\"traceEvents\": [\n{}\n]}}\n", text);
}

} // namespace plait
