#include "runtime/Files.h"

#include "runtime/Descriptor.h"
#include "runtime/HostBuffer.h"
#include "support/Error.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <mutex>
#include <random>
#include <sys/mman.h>
#include <sys/stat.h>

namespace plait {
namespace {

namespace fs = std::filesystem;

std::atomic<const char *> unfinishedFile;

/// A name beside `target`. Whatever still has that name is removed at the end of the scope.
class TemporaryName {
public:
  explicit TemporaryName(const fs::path &target)
      : path(target.parent_path() / fmt::format(".plait-{:08x}.tmp", std::random_device()())) {
    unfinishedFile = path.c_str();
  }
  ~TemporaryName() { removeUnfinishedFile(); }

  const fs::path path;
};

Error systemError(std::string_view verb, const fs::path &path) {
  return Error("cannot {} {}: {}", verb, path.string(), std::strerror(errno));
}

bool writeInPlace(const fs::path &path, const std::function<void(std::ostream &)> &write) {
  std::ofstream stream(path, std::ios::binary);
  if (!stream)
    return false;
  write(stream);
  stream.close();
  return !stream.fail();
}

} // namespace

MappedFile::MappedFile(const fs::path &path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status = {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0)
    throw systemError("read", path);
  if (!S_ISREG(status.st_mode))
    throw Error("cannot read {}: it is not a regular file", path.string());
  size = status.st_size;
  if (size == 0)
    return;
  void *start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED)
    throw systemError("map", path);
  data = {static_cast<std::byte *>(start), [size = size](std::byte *map) { munmap(map, size); }};
}

MappedFile MappedFile::copyOf(std::span<const std::byte> contents) {
  auto buffer = std::make_shared<HostBuffer>();
  MappedFile copy;
  copy.data = {buffer, buffer->reserve(std::ssize(contents))};
  copy.size = contents.size();
  std::ranges::copy(contents, copy.data.get());
  return copy;
}

void writeAtomically(const fs::path &path, const std::function<void(std::ostream &)> &write) {
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  std::error_code ignored; // Opening the file reports the same trouble.
  fs::file_status status = fs::status(path, ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    if (!writeInPlace(path, write))
      throw systemError("write", path);
    return;
  }
  fs::path target = fs::exists(status) ? fs::canonical(path) : path; // Keeps a symbolic link.
  TemporaryName temporary(target);
  if (!writeInPlace(temporary.path, write) || rename(temporary.path.c_str(), target.c_str()) != 0)
    throw systemError("write", path);
}

bool isTemporaryFile(const fs::path &path) {
  return path.filename().string().starts_with(".plait-") && path.extension() == ".tmp";
}

void removeUnfinishedFile() noexcept {
  if (const char *path = unfinishedFile.exchange(nullptr))
    unlink(path);
}

} // namespace plait
