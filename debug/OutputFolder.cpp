#include "debug/OutputFolder.h"

#include "api/CacheKey.h"
#include "ir/Dialect.h"
#include "runtime/Files.h"
#include "runtime/Safetensors.h"
#include "support/Error.h"

#include <fstream>

namespace plait {
namespace {

namespace fs = std::filesystem;

/// Each line has a digest, a space and a name.
constexpr const char *kListName = ".plait-files";

std::string digestOfFile(const fs::path &file) { return digestOf(MappedFile(file).contents()); }

/// The listed files that are still there. Throws Error if one is no longer as it was written.
std::set<std::string> readList(const fs::path &folder) {
  std::set<std::string> names;
  std::ifstream list(folder / kListName);
  for (std::string digest, name; list >> digest >> name;) {
    if (name.find('/') != std::string::npos || !fs::exists(folder / name))
      continue;
    if (digestOfFile(folder / name) != digest)
      throw Error("{} has been edited, and would be lost; move it, or use another folder",
                  (folder / name).string());
    names.insert(name);
  }
  return names;
}

/// Whether IR text that the user has put in the folder names the file.
bool isNeeded(const fs::path &folder, const std::string &name, const std::set<std::string> &ours) {
  return name.starts_with("weights-") &&
         std::ranges::any_of(fs::directory_iterator(folder), [&](const fs::directory_entry &file) {
           return file.path().extension() == ".mlir" && file.is_regular_file() &&
                  !ours.contains(file.path().filename()) &&
                  MappedFile(file).contents().find(name) != std::string::npos;
         });
}

} // namespace

OutputFolder::OutputFolder(fs::path path, const Program &program) : folder(std::move(path)) {
  std::error_code error;
  if (!fs::create_directories(folder, error) && error)
    throw Error("cannot create {}: {}", folder.string(), error.message());
  std::set<std::string> stale = readList(folder);
  if (auto source = dyn_cast<mlir::FileLineColLoc>(program.module.get().getLoc()))
    for (const std::string &name : stale)
      if (fs::equivalent(folder / name, source.getFilename().str(), error))
        throw Error("{} is being read, and would be replaced; use another folder",
                    (folder / name).string());
  std::vector<std::string> kept;
  for (const std::string &name : stale) {
    if (isNeeded(folder, name, stale))
      kept.push_back(name);
    else if (!fs::remove(folder / name, error))
      throw Error("cannot remove {}: {}", (folder / name).string(), error.message());
  }
  writeAtomically(folder / kListName, [](std::ostream &) {});
  for (const std::string &name : kept)
    list(name);
}

void OutputFolder::write(const std::string &name, std::string_view text) {
  add(name, [&](const fs::path &file) {
    writeAtomically(file, [&](std::ostream &out) { out << text; });
  });
}

void OutputFolder::write(const std::string &name, const Parameters &tensors) {
  add(name, [&](const fs::path &file) { writeSafetensors(tensors, file); });
}

std::optional<std::string> OutputFolder::writeWeights(const Program &program) {
  Parameters used;
  program.module.get().walk([&](ParameterOp op) {
    if (auto found = program.parameters.find(std::string_view(op.getKey()));
        found != program.parameters.end())
      used.insert(*found);
  });
  if (used.empty())
    return std::nullopt;
  std::string summary;
  for (const auto &[key, tensor] : used)
    summary +=
        fmt::format("{:?} {} {}\n", key, describeType(tensor), digestOf(asChars(tensor.bytes())));
  std::string name = fmt::format("weights-{:.16}.safetensors", digestOf(summary));
  if (!written.contains(name))
    write(name, used);
  return name;
}

void OutputFolder::add(const std::string &name, llvm::function_ref<void(const fs::path &)> create) {
  std::scoped_lock lock(mutex);
  if (fs::exists(fs::symlink_status(folder / name)))
    throw Error("{} was not written by Plait, and would be lost; move it, or use another folder",
                (folder / name).string());
  create(folder / name);
  list(name);
}

void OutputFolder::list(const std::string &name) {
  written.insert(name);
  std::ofstream list(folder / kListName, std::ios::app);
  if (!(list << digestOfFile(folder / name) << ' ' << name << '\n' << std::flush))
    throw Error("cannot write {}", (folder / kListName).string());
}

} // namespace plait
