#include "debug/Dump.h"

#include "runtime/Files.h"
#include "support/Error.h"

namespace plait {

Observer dumpTo(const DumpOptions &options) {
  std::error_code error;
  if (!std::filesystem::create_directories(options.folder, error) && error)
    throw Error("cannot create {}: {}", options.folder.string(), error.message());
  auto write = [=](const std::string &name, std::string_view text) {
    writeAtomically(options.folder / name, [&](std::ostream &out) { out << text; });
  };
  auto dump = [=](const Snapshot &snapshot) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    snapshot.program.module.get().print(stream, mlir::OpPrintingFlags().enableDebugInfo());
    write(
        fmt::format("{:02}-{}.mlir", snapshot.after ? snapshot.after->number : 0, snapshot.label()),
        text);
  };
  return {.start = dump, .afterPass = dump, .code = write};
}

} // namespace plait
