#include "debug/Dump.h"

#include "api/Resume.h"
#include "debug/Diff.h"
#include "debug/OutputFolder.h"
#include "ir/Text.h"
#include "support/Error.h"

#include <fmt/ranges.h>

namespace plait {
namespace {

/// All but the line with the module's attributes.
llvm::StringRef bodyOf(llvm::StringRef text) { return text.split('\n').second; }

class Dumper {
public:
  explicit Dumper(DumpOptions options) : options(std::move(options)) {}

  void start(const Snapshot &snapshot) {
    if (!options.after.empty() && !isChosen(snapshot) &&
        llvm::none_of(snapshot.left,
                      [&](const Stage &next) { return next.isCalled(options.after); }))
      throw Error("there is no pass '{}' to dump after; those that run are {}", options.after,
                  fmt::join(llvm::map_range(snapshot.left, std::mem_fn(&Stage::label)), ", "));
    folder.emplace(options.folder, snapshot.program);
    weights = folder->writeWeights(snapshot.program);
    last = print(snapshot);
    if (options.after.empty() || isChosen(snapshot))
      folder->write(last.stem + ".mlir", last.text);
  }

  void afterPass(const Snapshot &snapshot) {
    File next = print(snapshot);
    bool isChanged = bodyOf(next.text) != bodyOf(last.text);
    if (options.after.empty() ? isChanged : isChosen(snapshot))
      write(next);
    if (isChanged)
      last = std::move(next);
  }

  void code(const std::string &name, std::string_view text) { folder->write(name, text); }

private:
  struct File {
    std::string stem, text;
  };

  bool isChosen(const Snapshot &snapshot) const {
    return snapshot.after ? snapshot.after->isCalled(options.after) : options.after == kImportLabel;
  }

  File print(const Snapshot &snapshot) const {
    return {fmt::format("{:02}-{}", snapshot.after ? snapshot.after->number : 0, snapshot.label()),
            printDump(*snapshot.program.module, snapshot.label(), snapshot.target, weights)};
  }

  void write(const File &next) {
    if (!options.asDiffs)
      return folder->write(next.stem + ".mlir", next.text);
    folder->write(next.stem + ".diff", fmt::format("--- {}.mlir\n+++ {}.mlir\n{}", last.stem,
                                                   next.stem, diffLines(last.text, next.text)));
  }

  DumpOptions options;
  std::optional<OutputFolder> folder;
  std::optional<std::string> weights;
  File last;
};

} // namespace

std::string printDump(mlir::ModuleOp module, std::string_view label, const Target &target,
                      const std::optional<std::string> &weights) {
  mlir::DictionaryAttr own = module->getAttrDictionary();
  recordProgress(module, label, target);
  module->removeAttr(kWeightsAttr);
  if (weights)
    module->setAttr(kWeightsAttr, mlir::StringAttr::get(module.getContext(), *weights));
  std::string text = printText(module);
  module->setAttrs(own);
  return text;
}

Observer dumpTo(const DumpOptions &options) {
  auto dumper = std::make_shared<Dumper>(options);
  Observer observer{.start = std::bind_front(&Dumper::start, dumper),
                    .afterPass = std::bind_front(&Dumper::afterPass, dumper)};
  if (options.after.empty())
    observer.code = std::bind_front(&Dumper::code, dumper);
  return observer;
}

} // namespace plait
