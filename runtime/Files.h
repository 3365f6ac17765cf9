// How Plait reads and writes whole files. Failures throw an Error that names the file.
#pragma once

#include "support/Tensor.h"

#include <filesystem>
#include <functional>
#include <ostream>
#include <string_view>

namespace plait {

/// A read-only view of a file, which stays mapped while it or a tensor in it lives.
class MappedFile {
public:
  explicit MappedFile(const std::filesystem::path &path);
  /// The same for a copy of a file's contents.
  static MappedFile copyOf(std::span<const std::byte> contents);

  std::string_view contents() const { return {reinterpret_cast<const char *>(data.get()), size}; }
  Tensor tensorAt(size_t offset, DType dtype, std::vector<int64_t> sizes) const {
    return {dtype, std::move(sizes), {data, data.get() + offset}};
  }

private:
  MappedFile() = default;

  std::shared_ptr<std::byte> data;
  size_t size = 0;
};

/// Has `write` fill a temporary file, then renames it, so that `path` is either complete or as it
/// was. A device or pipe is written in place. Calls from several threads take turns.
void writeAtomically(const std::filesystem::path &path,
                     const std::function<void(std::ostream &)> &write);

/// Whether `path` is named as the temporary files of `writeAtomically` are.
bool isTemporaryFile(const std::filesystem::path &path);

/// Removes the temporary file of the `writeAtomically` in progress. For signal handlers.
void removeUnfinishedFile() noexcept;

inline std::string_view asChars(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char *>(bytes.data()), bytes.size()};
}

} // namespace plait
