#include "ir/Program.h"

#include "ir/Control.h"
#include "ir/LateSizes.h"
#include "ir/Text.h"
#include "ir/Ties.h"
#include "support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"

namespace plait {
namespace {

std::vector<std::string> namesOf(unsigned count, std::string_view prefix,
                                 llvm::function_ref<mlir::Attribute(unsigned)> attribute) {
  std::vector<std::string> names;
  for (unsigned i = 0; i < count; ++i) {
    auto name = llvm::dyn_cast_if_present<mlir::StringAttr>(attribute(i));
    names.push_back(name ? name.str() : fmt::format("{}{}", prefix, i));
  }
  return names;
}

/// Checks what a frontend guarantees and text does not.
void checkSignature(mlir::func::FuncOp main) {
  if (!llvm::all_of(main.getArgumentTypes(), llvm::IsaPred<TensorType>))
    throw Error("every argument of @main must be a Plait tensor");
  for (mlir::func::FuncOp function : functionsFrom(main))
    function.getBody().walk([](Operation *op) {
      if (!isa<PlaitDialect>(op->getDialect()) && !isa<mlir::func::ReturnOp>(op))
        throw Error("{}: '{}' is not a Plait op", describe(op->getLoc()),
                    op->getName().getStringRef().str());
    });
  checkSymbols(main);
  checkStates(main);
  checkTies(tiesOf(main), main.getArgumentTypes(), main.getResultTypes());
}

} // namespace

Program::Program()
    : context(std::make_unique<mlir::MLIRContext>(mlir::MLIRContext::Threading::DISABLED)) {
  context->loadDialect<PlaitDialect, mlir::func::FuncDialect>();
  context->printOpOnDiagnostic(false);
  module = mlir::ModuleOp::create(mlir::UnknownLoc::get(context.get()));
}

Program::Program(Program &&other) noexcept = default;
Program::~Program() = default;

Program &Program::operator=(Program &&other) noexcept {
  if (this == &other)
    return *this;
  std::destroy_at(this); // Assigning each member would free the context before the module in it.
  return *std::construct_at(this, std::move(other));
}

Program Program::parse(const std::filesystem::path &file) {
  auto contents = llvm::MemoryBuffer::getFile(file.string());
  if (!contents)
    throw Error("cannot read {}: {}", file.string(), contents.getError().message());
  return parse((*contents)->getBuffer().str(), file.string());
}

Program Program::parse(const std::string &text, const std::string &name) {
  Program program;
  program.module = parseText(text, name, program.context.get());
  if (!program.main() || !program.main().getBody().hasOneBlock())
    throw Error("{} has no function @main of one block", name);
  for (const char *entry : {"main", "prepare"})
    if (auto function = program.module->lookupSymbol<mlir::func::FuncOp>(entry);
        function && function.isPrivate())
      throw Error("{}: @{} cannot be private", name, entry);
  checkSignature(program.main());
  return program;
}

std::string Program::str(bool withLocations) const {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.get().print(stream, mlir::OpPrintingFlags().enableDebugInfo(withLocations));
  return text;
}

mlir::func::FuncOp Program::main() const {
  return module.get().lookupSymbol<mlir::func::FuncOp>("main");
}

std::vector<std::string> inputNames(mlir::func::FuncOp function) {
  return namesOf(function.getNumArguments(), "input",
                 [&](unsigned i) { return function.getArgAttr(i, kNameAttr); });
}

std::vector<std::string> outputNames(mlir::func::FuncOp function) {
  return namesOf(function.getNumResults(), "output",
                 [&](unsigned i) { return function.getResultAttr(i, kNameAttr); });
}

bool isSourceLine(llvm::StringRef name) {
  auto [file, line] = name.rsplit(':');
  return (file.ends_with(".py") || file.ends_with(">")) && !line.empty() &&
         llvm::all_of(line, llvm::isDigit);
}

std::string describe(mlir::Location loc) {
  if (auto name = withoutValueNames(loc)->findInstanceOf<mlir::NameLoc>())
    return isSourceLine(name.getName()) ? name.getName().str()
                                        : fmt::format("node '{}'", name.getName().str());
  if (auto file = loc->findInstanceOf<mlir::FileLineColLoc>())
    return fmt::format("{}:{}:{}", file.getFilename().str(), file.getLine(), file.getColumn());
  return "the model";
}

void throwOnFailure(mlir::MLIRContext *context, llvm::function_ref<mlir::LogicalResult()> action) {
  std::string first;
  mlir::ScopedDiagnosticHandler handler(context, [&](mlir::Diagnostic &diagnostic) {
    if (!first.empty() || diagnostic.getSeverity() != mlir::DiagnosticSeverity::Error)
      return;
    mlir::Location loc = diagnostic.getLocation();
    first = (isa<mlir::UnknownLoc>(loc) ? "" : describe(loc) + ": ") + diagnostic.str();
  });
  if (failed(action()))
    throw Error("{}", first);
}

} // namespace plait
