// Gathers what page/report.js reads.
#include "debug/view/View.h"

#include "debug/Diff.h"
#include "debug/explain/Format.h"
#include "debug/view/Template.h"
#include "ir/Control.h"
#include "ir/Text.h"
#include "passes/PostDominators.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Base64.h"
#include "llvm/Support/Compression.h"

#include <mutex>

namespace plait {
namespace {

using llvm::json::Object;

/// Base 64 cannot end the element that holds it, whatever a model's names are.
std::string partOf(std::string_view name, std::string_view text) {
  SmallVector<uint8_t, 0> packed;
  llvm::compression::zlib::compress(llvm::arrayRefFromStringRef(text), packed);
  return fmt::format("<script type=\"text/plain\" id=\"part:{}\">{}</script>\n", name,
                     llvm::encodeBase64(packed));
}

/// For each op of each step in turn, the number of its post-dominator in that order, or -1.
std::vector<int> findDominators(const Description &description) {
  std::vector<FlowNode> nodes;
  std::vector<size_t> firstOps;
  for (const Description::Step &step : description.steps) {
    size_t first = firstOps.emplace_back(nodes.size());
    for (const Description::Op &op : step.ops) {
      int node = static_cast<int>(nodes.size());
      nodes.emplace_back();
      for (size_t producer : op.producers)
        nodes[first + producer].consumers.push_back(node);
      for (size_t operand : op.operands)
        if (std::optional<Description::Link> link = step.operands[operand].producer)
          nodes[firstOps[link->step] + description.steps[link->step].results[link->result].op]
              .consumers.push_back(node);
    }
    for (const Description::Result &result : step.results)
      nodes[first + result.op].isOutput |= !result.name.empty();
  }
  std::vector<int> dominators;
  for (std::optional<int> dominator : findPostDominators(nodes))
    dominators.push_back(dominator.value_or(-1));
  return dominators;
}

} // namespace

struct Viewer::Log {
  void addPass(const Snapshot &snapshot) {
    target = snapshot.target.describe();
    size_t ops = noteSources(snapshot.program.main());
    std::string text = printText(*snapshot.program.module);
    std::string diff = passes.empty() ? "" : diffLines(lastText, text);
    if (passes.empty() || !diff.empty())
      parts[fmt::format("ir:{}", passes.size())] = text;
    parts[fmt::format("diff:{}", passes.size())] = diff;
    passes.push_back(Object{{"label", validUtf8(snapshot.label())},
                            {"isBuiltin", !snapshot.after || snapshot.after->isBuiltin},
                            {"ops", ops},
                            {"added", llvm::StringRef(diff).count("\n+")},
                            {"removed", llvm::StringRef(diff).count("\n-")}});
    lastText = std::move(text);
  }

  /// Returns the number of ops that run with `main`.
  size_t noteSources(mlir::func::FuncOp main) {
    size_t count = 0;
    for (mlir::func::FuncOp function : functionsFrom(main))
      function.getBody().walk([&](Operation *op) {
        if (op->hasTrait<mlir::OpTrait::IsTerminator>() || isa<KernelOp>(op))
          return;
        ++count;
        for (const std::string &source : sourcesOf(op->getLoc()))
          lastPasses[source] = passes.size();
      });
    return count;
  }

  void addCode(llvm::StringRef file, std::string_view text) {
    auto [kernel, extension] = file.rsplit('.');
    std::scoped_lock lock(mutex);
    parts[fmt::format("{}:{}", extension == "ll" ? "llvm" : "machine", kernel.str())] = text;
  }

  /// The sources that no step has, each with the pass that took it out.
  llvm::json::Array findVanished(const Description &description) const {
    llvm::StringSet<> kept;
    for (const Description::Step &step : description.steps)
      kept.insert_range(step.sources);
    llvm::json::Array vanished;
    for (const auto &[source, last] : lastPasses)
      if (!kept.contains(source))
        vanished.push_back(Object{{"source", source}, {"pass", last + 1}});
    return vanished;
  }

  std::string target;
  llvm::json::Array passes;
  std::string lastText;
  std::map<std::string, size_t> lastPasses; ///< For each source, the last that left an op of it.
  std::mutex mutex;
  std::map<std::string, std::string> parts;
};

Viewer::Viewer() : log(std::make_shared<Log>()) {}

Observer Viewer::observer() const {
  return {.start = std::bind_front(&Log::addPass, log),
          .afterPass = std::bind_front(&Log::addPass, log),
          .code = std::bind_front(&Log::addCode, log)};
}

std::string Viewer::page(std::string_view title, const Description &description) const {
  std::string data = partOf("report", printJson(Object{
                                          {"title", validUtf8(title)},
                                          {"target", log->target},
                                          {"description", jsonOf(description)},
                                          {"dominators", findDominators(description)},
                                          {"passes", llvm::json::Array(log->passes)},
                                          {"vanished", log->findVanished(description)},
                                      }));
  for (const auto &[name, text] : log->parts)
    if (!llvm::StringRef(name).contains(":prepare-") && !name.ends_with(":host"))
      data += partOf(name, text);
  auto [before, after] = llvm::StringRef(pageTemplate()).split("<!-- DATA -->");
  return (before + data + after).str();
}

} // namespace plait
