// MLIR numbers values, or tells equal names apart with one counter for the whole module, so that
// erasing an op changes every later line. Its output is therefore respelled.
#include "ir/Text.h"

#include "ir/Malformed.h"
#include "support/Error.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SourceMgr.h"

namespace plait {
namespace {

using llvm::StringRef;
using mlir::Operation;

size_t endOfString(StringRef text, size_t quote) {
  size_t position = quote + 1;
  while (position < text.size() && text[position] != '"')
    position += text[position] == '\\' ? 2 : 1;
  return position + 1;
}

size_t endOfValue(StringRef text, size_t percent) {
  auto endOf = [&](size_t start, auto belongs) {
    return std::min(text.find_if_not(belongs, start), text.size());
  };
  size_t end =
      endOf(percent + 1, [](char c) { return llvm::isAlnum(c) || StringRef("$._-").contains(c); });
  bool isNumbered =
      end + 1 < text.size() && StringRef("#:").contains(text[end]) && llvm::isDigit(text[end + 1]);
  return isNumbered ? endOf(end + 1, llvm::isDigit) : end;
}

std::string withoutUnknownLocations(StringRef text) {
  constexpr llvm::StringLiteral kUnknown = " loc(unknown)";
  std::string result;
  for (size_t position = 0; position < text.size();) {
    size_t end = text[position] == '"' ? endOfString(text, position) : position + 1;
    if (text.substr(position).starts_with(kUnknown))
      end = position + kUnknown.size();
    else
      result += text.slice(position, end);
    position = end;
  }
  return result;
}

void keepValueNames(const mlir::AsmParserState &state) {
  for (const auto &definition : state.getOpDefs()) {
    if (definition.resultGroups.empty() || definition.op->getNumRegions() > 0)
      continue;
    llvm::SMRange range = definition.resultGroups.front().definition.loc;
    StringRef name(range.Start.getPointer(), range.End.getPointer() - range.Start.getPointer());
    name.consume_front("%");
    if (definition.op->getNumResults() > 1)
      name.consume_back(".0");
    if (!llvm::all_of(name, llvm::isDigit))
      setValueName(definition.op, name);
  }
}

} // namespace

std::vector<TextRange> findValues(StringRef text) {
  std::vector<TextRange> ranges;
  for (size_t position = 0; (position = text.find_first_of("\"%", position)) != StringRef::npos;)
    position = text[position] == '"'
                   ? endOfString(text, position)
                   : ranges.emplace_back(position, endOfValue(text, position)).second;
  return ranges;
}

Printer::Printer(mlir::ModuleOp module, mlir::OpPrintingFlags flags)
    : state(module, flags.assumeVerified().useLocalScope().printUniqueSSAIDs()) {
  ValueNames names = chooseValueNames(module);
  for (const auto &[value, name] : names) {
    std::string use;
    llvm::raw_string_ostream stream(use);
    value.printAsOperand(stream, state);
    spellings[use] = "%" + name;
    if (Operation *op = value.getDefiningOp(); op && StringRef(use).ends_with("#0")) {
      auto all =
          llvm::map_range(op->getResults(), [&](mlir::Value each) { return names.at(each); });
      spellings[fmt::format("{}:{}", use.substr(0, use.size() - 2), op->getNumResults())] =
          "%" + llvm::join(llvm::to_vector(all), ", %");
    }
  }
}

std::string Printer::print(Operation *op) {
  std::string numbered, text;
  llvm::raw_string_ostream stream(numbered);
  op->print(stream, state);
  size_t copied = 0;
  for (auto [start, end] : findValues(numbered))
    if (auto ours = spellings.find(StringRef(numbered).slice(start, end));
        ours != spellings.end()) {
      text.append(numbered, copied, start - copied).append(ours->second);
      copied = end;
    }
  return text.append(numbered, copied);
}

std::string printText(mlir::ModuleOp module) {
  mlir::OwningOpRef<mlir::ModuleOp> copy = module.clone();
  Printer printer(*copy, mlir::OpPrintingFlags().enableDebugInfo());
  auto unknown = mlir::UnknownLoc::get(module.getContext());
  copy->walk([&](Operation *op) { // The names say the rest.
    bool isWorthLocating = op->getNumRegions() == 0 && !op->hasTrait<mlir::OpTrait::IsTerminator>();
    op->setLoc(isWorthLocating ? withoutValueNames(op->getLoc()) : unknown);
    if (op->getNumResults() > 0 && op->getNumRegions() > 0)
      op->setLoc(withoutValueNames(op->getRegion(0).front().back().getOperand(0).getLoc()));
    for (mlir::Region &region : op->getRegions())
      for (mlir::BlockArgument argument : region.getArguments())
        argument.setLoc(unknown);
  });
  return StringRef(withoutUnknownLocations(printer.print(*copy))).rtrim().str() + "\n";
}

mlir::OwningOpRef<mlir::ModuleOp> parseText(StringRef text, const std::string &name,
                                            mlir::MLIRContext *context) {
  llvm::SourceMgr sources;
  text.consume_front("\xEF\xBB\xBF");
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(text, name), {});
  mlir::Block block;
  mlir::AsmParserState state;
  {
    std::string complaint;
    mlir::ScopedDiagnosticHandler handler(context, [&](mlir::Diagnostic &diagnostic) {
      if (complaint.empty())
        complaint = showSyntaxError(diagnostic, sources);
    });
    if (failed(mlir::parseAsmSourceFile(sources, &block, {context, false}, &state)))
      throw Error("{}", complaint);
  }
  auto loc = mlir::FileLineColLoc::get(context, name, 1, 1);
  auto module =
      mlir::detail::constructContainerOpForParserIfNecessary<mlir::ModuleOp>(&block, context, loc);
  if (!module)
    throw Error("{} does not hold a module", name);
  if (std::optional<Flaw> flaw = findFlaw(*module))
    throw Error("{}", showInSource(*flaw, sources, state));
  module.get()->setLoc(loc);
  keepValueNames(state);
  return module;
}

} // namespace plait
