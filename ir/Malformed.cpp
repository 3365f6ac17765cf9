#include "ir/Malformed.h"

#include "ir/Excerpt.h"
#include "ir/Program.h"
#include "ir/Text.h"

#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/IR/Verifier.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/SourceMgr.h"

#include <fmt/format.h>

namespace plait {
namespace {

using llvm::isa;
using llvm::StringRef;
using mlir::Operation;
using Part = Flaw::Part;

TextRange wordAt(StringRef text, size_t start) {
  return {start, std::min(text.find_first_of(" \t\r\n(),:", start + 1), text.size())};
}

/// Where the wrong part is in `text`, which starts with the name of the op, in either of its forms.
TextRange findPart(const Flaw &flaw, StringRef text) {
  TextRange name = wordAt(text, 0);
  text = text.take_front(text.rfind(" loc("));
  std::vector<TextRange> operands = findValues(text);
  size_t colon = std::min(text.rfind(" : "), text.size()), arrow = text.rfind("-> ");
  if (flaw.op->getNumRegions() > 0 || operands.size() != flaw.op->getNumOperands())
    return name;
  if (flaw.part == Part::Operand)
    return operands[flaw.operand];
  if (flaw.part == Part::Operands)
    return {operands.front().first, operands.back().second};
  if (flaw.part == Part::ResultTypes && colon < text.size())
    return {(arrow == StringRef::npos ? colon : arrow) + 3, text.size()};
  size_t start =
      text.find_first_not_of(") ", operands.empty() ? name.second : operands.back().second);
  return flaw.part == Part::Attributes && start < colon ? TextRange(start, colon) : name;
}

std::string showFacts(const std::string &expected, const std::string &actual,
                      const std::string &origin) {
  std::string text;
  for (auto [label, fact] :
       {std::pair("expected:", expected), {"actual:", actual}, {"from:", origin}})
    if (!fact.empty())
      text += fmt::format("\n  {:9} {}", label, fact);
  return text;
}

std::string originOf(Operation *op) {
  return isa<mlir::UnknownLoc>(withoutValueNames(op->getLoc())) ? "" : describe(op->getLoc());
}

StringRef contentsOf(const llvm::SourceMgr &sources) {
  return sources.getMemoryBuffer(sources.getMainFileID())->getBuffer();
}

std::string showAt(TextRange range, const std::string &message, const llvm::SourceMgr &sources) {
  StringRef text = contentsOf(sources);
  auto [line, column] =
      sources.getLineAndColumn(llvm::SMLoc::getFromPointer(text.data() + range.first));
  return fmt::format("{}:{}:{}: {}\n{}",
                     sources.getMemoryBuffer(sources.getMainFileID())->getBufferIdentifier().str(),
                     line, column, message, excerpt(text, range.first, range.second, true));
}

} // namespace

std::string showInModule(const Flaw &flaw, mlir::ModuleOp module) {
  constexpr int kNeighbours = 2;
  if (llvm::is_contained(flaw.op->getOperands(), mlir::Value())) // It cannot be printed.
    return flaw.message + showFacts("", "", originOf(flaw.op));
  auto flags = mlir::OpPrintingFlags().skipRegions();
  // An op's own form may hide what is wrong with it, or depend on its being right.
  Printer usual(module, flags), generic(module, flags.printGenericOpForm());
  mlir::ScopedDiagnosticHandler silence(module.getContext(), [](mlir::Diagnostic &) {});
  auto lineOf = [&](Operation *op) {
    bool isSound = op != flaw.op && succeeded(mlir::verify(op, /*verifyRecursively=*/false));
    return StringRef((isSound ? usual : generic).print(op)).trim().str() + "\n";
  };
  std::string before, line = lineOf(flaw.op), after;
  Operation *earlier = flaw.op, *later = flaw.op;
  for (int i = 0; i < kNeighbours && flaw.op->getBlock(); ++i) {
    earlier = earlier ? earlier->getPrevNode() : nullptr;
    later = later ? later->getNextNode() : nullptr;
    if (earlier)
      before.insert(0, lineOf(earlier));
    if (later)
      after += lineOf(later);
  }
  size_t name = line.find('"');
  auto [start, end] = findPart(flaw, StringRef(line).drop_front(name).rtrim());
  size_t offset = before.size() + name;
  return flaw.message + "\n" + excerpt(before + line + after, offset + start, offset + end, false) +
         showFacts(flaw.expected, flaw.actual, originOf(flaw.op));
}

std::string showInSource(const Flaw &flaw, llvm::SourceMgr &sources,
                         const mlir::AsmParserState &state) {
  StringRef text = contentsOf(sources);
  size_t offset = 0, length = 0;
  if (const auto *definition = state.getOpDef(flaw.op)) {
    offset = definition->loc.Start.getPointer() - text.data();
    length = definition->scopeLoc.End.getPointer() - definition->loc.Start.getPointer();
  }
  auto [start, end] = findPart(flaw, text.substr(offset, length).rtrim());
  return showAt({offset + start, offset + end}, flaw.message, sources) +
         showFacts(flaw.expected, flaw.actual,
                   isa<mlir::FileLineColLoc>(flaw.op->getLoc()) ? "" : originOf(flaw.op));
}

std::string showSyntaxError(const mlir::Diagnostic &diagnostic, llvm::SourceMgr &sources) {
  StringRef text = contentsOf(sources);
  std::string message = diagnostic.str();
  llvm::SMLoc place;
  if (auto loc = diagnostic.getLocation()->findInstanceOf<mlir::FileLineColLoc>())
    place =
        sources.FindLocForLineAndColumn(sources.getMainFileID(), loc.getLine(), loc.getColumn());
  size_t start = place.isValid() ? place.getPointer() - text.data() : 0;

  llvm::SmallVector<StringRef> types, node;
  llvm::Regex("different type than prior uses: '(.*)' vs '(.*)'").match(message, &types);
  llvm::Regex(R"re( loc\("([^"]*)"\))re").match(text.substr(start).split('\n').first, &node);
  types.resize(3);
  auto origin = [&] {
    return describe(
        mlir::NameLoc::get(mlir::StringAttr::get(diagnostic.getLocation().getContext(), node[1])));
  };
  return showAt(wordAt(text, start), message, sources) +
         showFacts(types[1].str(), types[2].str(), node.empty() ? "" : origin());
}

} // namespace plait
