#include "runtime/ExecutableFile.h"

#include "runtime/Abi.h"
#include "runtime/Files.h"
#include "support/Error.h"

#include <cstring>
#include <zlib.h>

namespace plait {
namespace {

constexpr std::string_view kMagic = "\x89PLAIT\r\n";
/// Goes up with every change to this file's layout or to runtime/Abi.h.
constexpr uint32_t kVersion = 1;
constexpr uint64_t kPageBytes = 4096;

/// What follows the magic.
struct Header {
  uint32_t version;
  uint32_t checksum; ///< CRC-32 of the metadata.
  uint64_t metadataBytes;
};
constexpr size_t kMetadataOffset = kMagic.size() + sizeof(Header);

struct WeightType {
  DType dtype = DType::F32;
  std::vector<int64_t> sizes;
};

template <typename T, typename Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

// The fields of each record in the file's order, for both reading and writing.
auto fieldsOf(Is<Axis> auto &axis) { return std::tie(axis.size, axis.symbol); }
auto fieldsOf(Is<Port> auto &port) {
  return std::tie(port.name, port.dtype, port.axes, port.tiedOutput);
}
auto fieldsOf(Is<WeightType> auto &type) { return std::tie(type.dtype, type.sizes); }
auto fieldsOf(Is<Executable> auto &e) {
  return std::tie(e.device, e.isa, e.computeCapability, e.inputs, e.outputs, e.symbols, e.messages,
                  e.hostCode, e.deviceCode, e.kernels, e.opCount, e.launchCount, e.arenaBytes,
                  e.debugInfo);
}

template <typename T> void encode(std::string &out, const T &value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    out.append(reinterpret_cast<const char *>(&value), sizeof(T));
  } else if constexpr (std::ranges::range<T>) {
    encode(out, uint64_t{value.size()});
    for (const auto &element : value)
      encode(out, element);
  } else {
    std::apply([&](const auto &...fields) { (encode(out, fields), ...); }, fieldsOf(value));
  }
}

void requireBytes(std::string_view in, uint64_t count) {
  if (in.size() < count)
    throw Error("the file is truncated");
}

template <typename T> void decode(std::string_view &in, T &value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    requireBytes(in, sizeof(T));
    std::memcpy(&value, in.data(), sizeof(T));
    in.remove_prefix(sizeof(T));
  } else if constexpr (std::ranges::range<T>) {
    uint64_t count = 0;
    decode(in, count);
    requireBytes(in, count);
    value.resize(count);
    for (auto &element : value)
      decode(in, element);
  } else {
    std::apply([&](auto &...fields) { (decode(in, fields), ...); }, fieldsOf(value));
  }
}

uint32_t checksumOf(std::string_view text) {
  return crc32_z(0, reinterpret_cast<const Bytef *>(text.data()), text.size());
}

/// Where weight number `index` starts, if what precedes it ends at `end`.
uint64_t weightOffset(size_t index, uint64_t end) {
  uint64_t alignment = index == 0 ? kPageBytes : abi::kAlignment;
  return (end + alignment - 1) / alignment * alignment;
}

std::string_view checkedMetadata(std::string_view in) {
  if (!in.starts_with(kMagic))
    throw Error("this is not a compiled Plait model");
  in.remove_prefix(kMagic.size());
  Header header{};
  decode(in, header);
  if (header.version != kVersion)
    throw Error("the file has format version {}, and this Plait reads {}; compile the model again",
                header.version, kVersion);
  requireBytes(in, header.metadataBytes);
  std::string_view metadata = in.substr(0, header.metadataBytes);
  if (checksumOf(metadata) != header.checksum)
    throw Error("the file is damaged: its checksum does not match");
  return metadata;
}

} // namespace

Executable parseExecutable(const MappedFile &file) {
  std::string_view metadata = checkedMetadata(file.contents());
  uint64_t end = kMetadataOffset + metadata.size();
  Executable executable;
  std::vector<WeightType> types;
  decode(metadata, executable);
  decode(metadata, types);
  for (const WeightType &type : types) {
    uint64_t offset = weightOffset(executable.weights.size(), end);
    end = offset + countElements(type.sizes) * bytesOf(type.dtype);
    requireBytes(file.contents(), end);
    executable.weights.push_back(file.tensorAt(offset, type.dtype, type.sizes));
  }
  return executable;
}

void writeExecutable(const Executable &executable, std::ostream &out) {
  std::vector<WeightType> types;
  types.reserve(executable.weights.size());
  for (const Tensor &weight : executable.weights)
    types.push_back({weight.dtype(), weight.sizes()});
  std::string metadata, start(kMagic);
  encode(metadata, executable);
  encode(metadata, types);
  encode(start, Header{kVersion, checksumOf(metadata), metadata.size()});

  out << start << metadata;
  uint64_t end = start.size() + metadata.size();
  for (size_t i = 0; i < types.size(); ++i) {
    std::string_view elements = asChars(executable.weights[i].bytes());
    uint64_t offset = weightOffset(i, end);
    out << std::string(offset - end, '\0') << elements;
    end = offset + elements.size();
  }
}

void saveExecutable(const Executable &executable, const std::filesystem::path &path) {
  writeAtomically(path, [&](std::ostream &out) { writeExecutable(executable, out); });
}

Executable loadExecutable(const std::filesystem::path &path) {
  MappedFile file(path);
  try {
    return parseExecutable(file);
  } catch (const Error &error) {
    throw Error("{}: {}", path.string(), error.what());
  }
}

} // namespace plait
