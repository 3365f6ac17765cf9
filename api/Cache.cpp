// An entry is a `.plait` file without weights, followed by a digest, since that format does not
// check its constants. Entries appear by renaming and never change, so no process takes a lock.
#include "api/Cache.h"

#include "api/CacheKey.h"
#include "runtime/ExecutableFile.h"
#include "runtime/Files.h"
#include "runtime/Weights.h"

#include "llvm/ADT/StringExtras.h"

#include <fcntl.h>
#include <sstream>
#include <sys/stat.h>
#include <unistd.h>

namespace plait {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kDefaultMegabytes = 4096;
/// Each new entry has the whole folder listed, which at this count takes about 10 ms.
constexpr size_t kMostEntries = 4096;
/// A temporary file that is this old was left by a process that was killed.
constexpr std::chrono::hours kAbandonedAfter{1};

std::string_view environment(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

/// Empty if there is to be no cache.
fs::path findFolder() {
  if (!llvm::is_contained({"", "0"}, environment("PLAIT_NO_CACHE")))
    return {};
  for (auto [variable, below] : {std::pair("PLAIT_CACHE_DIR", ""),
                                 {"XDG_CACHE_HOME", "plait/compiled"},
                                 {"HOME", ".cache/plait/compiled"}})
    if (fs::path base = environment(variable); !base.empty())
      return base / below;
  return {};
}

uint64_t findCapacity() {
  uint32_t megabytes = kDefaultMegabytes;
  std::string_view text = environment("PLAIT_CACHE_MEGABYTES");
  if (!text.empty() && !llvm::to_integer(text, megabytes, 10))
    throw Error("PLAIT_CACHE_MEGABYTES must be a whole number, not '{}'", text);
  return uint64_t{megabytes} << 20;
}

/// An entry is native code, which must not come from another user.
bool isTrusted(const fs::path &file) {
  struct stat status = {};
  return stat(file.c_str(), &status) == 0 && (status.st_uid == geteuid() || status.st_uid == 0);
}

std::optional<Executable> fetch(const fs::path &entry) {
  if (!isTrusted(entry))
    return std::nullopt;
  try {
    MappedFile file(entry);
    llvm::StringRef contents = file.contents();
    if (contents.size() < kDigestLength ||
        !contents.ends_with(digestOf(contents.drop_back(kDigestLength))))
      return std::nullopt;
    utimensat(AT_FDCWD, entry.c_str(), nullptr, 0); // Eviction goes by this time.
    return loadExecutable(entry);
  } catch (const Error &) {
    return std::nullopt;
  }
}

bool isEntry(const fs::path &file) {
  std::string stem = file.stem();
  return file.extension() == ".plait" && stem.size() == kDigestLength &&
         llvm::all_of(stem, llvm::isHexDigit);
}

/// Removes the entries that were used longest ago, and no file that the cache did not write.
void evict(const fs::path &folder, uint64_t capacity) {
  std::error_code gone; // Other processes evict too.
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  for (const fs::directory_entry &file : fs::directory_iterator(folder)) {
    fs::file_time_type used = file.last_write_time(gone);
    if (gone)
      continue;
    if (isEntry(file))
      entries.emplace_back(used, file);
    else if (isTemporaryFile(file) && used < fs::file_time_type::clock::now() - kAbandonedAfter)
      fs::remove(file, gone);
  }
  std::ranges::sort(entries, std::greater());
  uint64_t total = 0;
  for (auto [rank, entry] : llvm::enumerate(llvm::make_second_range(entries))) {
    uint64_t bytes = fs::file_size(entry, gone);
    total += gone ? 0 : bytes;
    if (total > capacity || rank >= kMostEntries)
      fs::remove(entry, gone);
  }
}

void store(const Executable &executable, const fs::path &entry, uint64_t capacity) {
  std::ostringstream contents;
  writeExecutable(executable, contents);
  if (contents.view().size() >= capacity)
    return;
  try {
    if (fs::create_directories(entry.parent_path()))
      fs::permissions(entry.parent_path(), fs::perms::owner_all);
    writeAtomically(
        entry, [&](std::ostream &out) { out << contents.view() << digestOf(contents.view()); });
    evict(entry.parent_path(), capacity);
  } catch (const std::runtime_error &) { // NOLINT(bugprone-empty-catch): a full or read-only disk.
  }
}

} // namespace

Executable compileCached(Program program, const Target &target, const CompileOptions &options) {
  fs::path folder = findFolder();
  // An entry's weights are prepared by its own code, so that must run here.
  bool isForeign = !runsHere(target.isa) || !target.otherIsas.empty();
  bool isBypassed = folder.empty() || !options.observers.empty() || options.backend ||
                    !options.pipeline.isStandard() || (isForeign && options.withWeights);
  std::optional<std::string> key = isBypassed ? std::nullopt : cacheKey(program, target);
  if (!key)
    return compile(std::move(program), target, options);

  uint64_t capacity = findCapacity();
  fs::path entry = folder / (*key + ".plait");
  Parameters weights = program.parameters;
  std::optional<Executable> executable = fetch(entry);
  if (!executable) {
    CompileOptions codeOnly = options;
    codeOnly.withWeights = false;
    executable = compile(std::move(program), target, codeOnly);
    store(*executable, entry, capacity);
  }
  if (options.withWeights) {
    options.progress("prepare weights");
    bindWeights(*executable, std::move(weights));
  }
  return std::move(*executable);
}

} // namespace plait
