// A description as text and as JSON.
#include "debug/explain/Format.h"

#include "llvm/ADT/StringExtras.h"

namespace plait {
namespace {

using llvm::json::Object;
using Step = Description::Step;

/// A label, and items that are wrapped beside it.
std::string field(std::string_view label, llvm::ArrayRef<std::string> items) {
  constexpr size_t kIndent = 12, kWidth = 100;
  std::string text, line = fmt::format("  {:<{}}", label, kIndent - 2);
  for (auto [i, raw] : llvm::enumerate(items)) {
    std::string item = printable(raw);
    if (i > 0 && line.size() + item.size() + 3 > kWidth)
      text += std::exchange(line, std::string(kIndent, ' ')) + ",\n";
    else if (i > 0)
      line += ", ";
    line += item;
  }
  return items.empty() ? "" : text + line + "\n";
}

std::vector<std::string> textOfEach(auto &&items, auto convert) {
  std::vector<std::string> texts;
  llvm::transform(items, std::back_inserter(texts), convert);
  return texts;
}

std::string textOf(const Description::Operand &operand) {
  if (operand.producer)
    return fmt::format("#{} {}", operand.producer->step, operand.type);
  return fmt::format("{} {}", operand.isWeight ? "weight" : operand.name, operand.type);
}

std::string launchOf(const Description::Kernel &kernel, Device device) {
  if (device == Device::Cuda)
    return fmt::format("{} blocks of {} threads, {} of shared memory", kernel.units, kernel.threads,
                       withUnit(kernel.scratchBytes, "B"));
  bool isSerial = kernel.threads == 1 || kernel.units == 1;
  return fmt::format("{} {} of work{}, {} of scratch", kernel.units,
                     kernel.units == 1 ? "unit" : "units", isSerial ? " on one thread" : "",
                     withUnit(kernel.scratchBytes, "B"));
}

std::string boundariesOf(const Step &step, const Description &description) {
  llvm::SmallVector<std::string> lines;
  for (const Description::Operand &operand : step.operands) {
    if (!operand.producer)
      continue;
    size_t from = operand.producer->step;
    std::string line =
        field("boundary", fmt::format("#{} {}: {}", from,
                                      description.nameOf(description.steps[from]), operand.reason));
    if (!llvm::is_contained(lines, line))
      lines.push_back(line);
  }
  return llvm::join(lines, "");
}

std::string textOf(const Step &step, const Description &description) {
  std::string text = field("sources", step.sources) + field("runs", step.callees);
  if (step.kernel)
    text += field("ops", textOfEach(step.ops, [](const auto &op) { return op.name; }));
  text += field("reads", textOfEach(step.operands, [](const auto &each) { return textOf(each); }));
  text += field("writes", textOfEach(step.results, [](const Description::Result &result) {
                  return result.name + (result.name.empty() ? "" : " ") + format_as(result.type);
                }));
  if (step.kernel) {
    const Description::Kernel &kernel = description.kernels[*step.kernel];
    text += field("schedule", kernel.schedule);
    text += field("launch", launchOf(kernel, description.device));
    text += field("cost", {withUnit(kernel.flops, "FLOP"), withUnit(step.bytes(), "B")});
  }
  return text + boundariesOf(step, description);
}

std::string summaryOf(const Description &description) {
  size_t calls = 0;
  Expr flops, bytes;
  for (const Step &step : description.steps)
    if (step.kernel) {
      ++calls;
      flops = flops + description.kernels[*step.kernel].flops;
      bytes = bytes + step.bytes();
    }
  return printable(fmt::format("Kernel calls: {} ({} distinct), {}, {}{}", calls,
                               description.kernels.size(), withUnit(flops, "FLOP"),
                               withUnit(bytes, "B"),
                               calls < description.steps.size() ? ", with each body once" : ""));
}

Object jsonOf(const Description::Op &op) {
  return Object{{"name", op.name},
                {"type", format_as(op.type)},
                {"sources", op.sources},
                {"producers", op.producers},
                {"operands", op.operands}};
}

Object jsonOf(const Description::Operand &operand) {
  Object object{{"type", format_as(operand.type)}, {"bytes", plait::jsonOf(operand.bytes)}};
  if (operand.producer) {
    object["step"] = operand.producer->step;
    object["result"] = operand.producer->result;
    object["reason"] = operand.reason;
  } else {
    object[operand.isWeight ? "weight" : "input"] = operand.name;
  }
  return object;
}

Object jsonOf(const Description::Result &result) {
  Object object{
      {"type", format_as(result.type)}, {"bytes", plait::jsonOf(result.bytes)}, {"op", result.op}};
  if (!result.name.empty())
    object["output"] = result.name;
  return object;
}

Object jsonOf(const Step &step, const Description &description) {
  auto convert = [](const auto &part) { return jsonOf(part); };
  Object object{{"name", description.nameOf(step)},
                {"function", step.function},
                {"sources", step.sources},
                {"ops", jsonArray(step.ops, convert)},
                {"operands", jsonArray(step.operands, convert)},
                {"results", jsonArray(step.results, convert)}};
  if (!step.kernel) {
    object["callees"] = step.callees;
    return object;
  }
  const Description::Kernel &kernel = description.kernels[*step.kernel];
  object["schedule"] = kernel.schedule;
  object["launch"] = validUtf8(launchOf(kernel, description.device));
  object["flops"] = plait::jsonOf(kernel.flops);
  object["bytes"] = plait::jsonOf(step.bytes());
  return object;
}

} // namespace

std::string toText(const Description &description) {
  std::string text, function;
  bool hasBodies = llvm::any_of(description.steps, [](const Step &step) { return !step.kernel; });
  for (auto [number, step] : llvm::enumerate(description.steps)) {
    if (hasBodies && std::exchange(function, step.function) != step.function)
      text += fmt::format("Function {}\n\n", printable(function));
    text +=
        fmt::format("#{} {}\n{}\n", number, description.nameOf(step), textOf(step, description));
  }
  return text + summaryOf(description) + "\n";
}

llvm::json::Value jsonOf(const Description &description) {
  return Object{{"device", description.device == Device::Cuda ? "cuda" : "cpu"},
                {"steps", jsonArray(description.steps,
                                    [&](const Step &step) { return jsonOf(step, description); })}};
}

std::string toJson(const Description &description) { return printJson(jsonOf(description)); }

} // namespace plait
