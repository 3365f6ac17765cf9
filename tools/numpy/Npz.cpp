#include "tools/numpy/Npz.h"

#include "runtime/Files.h"
#include "support/Error.h"
#include "tools/numpy/Npy.h"

#include <algorithm>
#include <deque>
#include <zip.h>

namespace plait {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSuffix = ".npy";

using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

/// A view of `bytes`. Writing to it makes a copy.
Source sourceOf(std::string_view bytes) {
  return {zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free};
}

Archive openArchive(const Source &source, int flags) {
  Archive archive(zip_open_from_source(source.get(), flags, nullptr), zip_discard);
  if (archive)
    zip_source_keep(source.get()); // The archive has taken over one reference.
  return archive;
}

Tensor readEntry(zip_t *archive, const zip_stat_t &entry, const std::string &origin) {
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(archive, entry.index, 0),
                                                          zip_fclose);
  if (!file)
    throw Error("{}: {}", origin, zip_strerror(archive));
  Tensor contents(DType::U8, {static_cast<int64_t>(entry.size)});
  char beyond = 0; // Only a read at the end checks the CRC.
  if (zip_fread(file.get(), contents.bytes().data(), entry.size) != contents.count() ||
      zip_fread(file.get(), &beyond, 1) != 0)
    throw Error("{}: the archive is damaged", origin);
  return parseNpy(asChars(contents.bytes()), origin);
}

bool addEntry(zip_t *archive, const std::string &name, std::string_view contents) {
  zip_int64_t index =
      zip_file_add(archive, name.c_str(), sourceOf(contents).release(), ZIP_FL_ENC_GUESS);
  return index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0;
}

void copyOut(const Source &source, std::ostream &out) {
  std::vector<char> chunk(size_t{1} << 20);
  zip_int64_t count = zip_source_open(source.get());
  while (count >= 0 && (count = zip_source_read(source.get(), chunk.data(), chunk.size())) > 0)
    out.write(chunk.data(), count);
  if (count < 0)
    out.setstate(std::ios::badbit);
}

} // namespace

NamedTensors readNpz(const fs::path &path) {
  MappedFile file(path);
  Archive archive = openArchive(sourceOf(file.contents()), ZIP_RDONLY);
  if (!archive || file.contents().empty())
    throw Error("{} is not a .npz archive, or is truncated", path.string());
  NamedTensors arrays;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), i, 0, &entry) != 0)
      throw Error("{}: {}", path.string(), zip_strerror(archive.get()));
    std::string name = entry.name;
    if (name.ends_with(kSuffix))
      name.resize(name.size() - kSuffix.size());
    arrays.insert_or_assign(
        name, readEntry(archive.get(), entry, fmt::format("{}: '{}'", path.string(), name)));
  }
  return arrays;
}

void writeNpz(const fs::path &path, const NamedTensors &arrays) {
  Source memory = sourceOf({});
  Archive archive = openArchive(memory, ZIP_TRUNCATE);
  zip_set_archive_flag(archive.get(), ZIP_AFL_CREATE_OR_KEEP_FILE_FOR_EMPTY_ARCHIVE, 1);
  std::deque<std::string> entries; // libzip reads them when it closes the archive.
  auto add = [&](const NamedTensors::value_type &array) {
    return addEntry(archive.get(), array.first + std::string(kSuffix),
                    entries.emplace_back(formatNpy(array.second)));
  };
  if (!std::ranges::all_of(arrays, add) || zip_close(archive.get()) != 0)
    throw Error("cannot write {}: {}", path.string(), zip_strerror(archive.get()));
  std::ignore = archive.release(); // Closing freed it.
  writeAtomically(path, [&](std::ostream &out) { copyOut(memory, out); });
}

} // namespace plait
