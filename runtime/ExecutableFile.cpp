#include "runtime/ExecutableFile.h"

#include "runtime/Abi.h"
#include "runtime/Files.h"
#include "runtime/Weights.h"
#include "support/Error.h"

#include <cstring>
#include <unordered_map>
#include <utility>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace plait {
namespace {

constexpr std::string_view kMagic = "\x89PLAIT\r\n";
/// Goes up with every change to this file's layout or to runtime/Abi.h.
constexpr uint32_t kVersion = 3;
constexpr uint64_t kPageBytes = 4096;
/// The offset of a weight that the file does not have.
constexpr uint64_t kAbsent = ~uint64_t{0};

/// What follows the magic.
struct Header {
  uint32_t version;
  uint32_t checksum; ///< Of the metadata.
  uint64_t metadataBytes;
};
constexpr size_t kMetadataOffset = kMagic.size() + sizeof(Header);

struct WeightPlace {
  DType dtype = DType::F32;
  std::vector<int64_t> sizes;
  uint64_t offset = kAbsent; ///< From the first page after the metadata.
};

template <typename T, typename Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

// The fields of each record in the file's order, for both reading and writing.
auto fieldsOf(Is<Axis> auto &axis) { return std::tie(axis.size, axis.symbol); }
auto fieldsOf(Is<Port> auto &port) {
  return std::tie(port.name, port.dtype, port.axes, port.tiedOutput, port.lateSymbol);
}
auto fieldsOf(Is<CallbackSite> auto &site) {
  return std::tie(site.name, site.config, site.inputs, site.outputs);
}
auto fieldsOf(Is<WeightPlace> auto &place) {
  return std::tie(place.dtype, place.sizes, place.offset);
}
auto fieldsOf(Is<SourceWeight> auto &w) {
  return std::tie(w.name, w.dtype, w.sizes, w.role, w.elements, w.uses);
}
auto fieldsOf(Is<SourceWeights> auto &sources) {
  return std::tie(sources.all, sources.graphDigest);
}
auto fieldsOf(Is<Executable> auto &e) {
  return std::tie(e.device, e.isa, e.computeCapability, e.inputs, e.outputs, e.states, e.callbacks,
                  e.symbols, e.messages, e.hostCode, e.deviceCode, e.kernels, e.weights,
                  e.weightNames, e.sources, e.preparation, e.alternatives, e.opCount, e.launchCount,
                  e.arenaBytes, e.debugInfo);
}

uint32_t checksumOf(std::string_view text) { return XXH64(text.data(), text.size(), 0); }

uint64_t roundUp(uint64_t bytes, uint64_t multiple) {
  return (bytes + multiple - 1) / multiple * multiple;
}

void requireBytes(std::string_view in, uint64_t count) {
  if (in.size() < count)
    throw Error("the file is truncated");
}

template <typename T> std::string_view bytesIn(const T &value) {
  return asChars(std::as_bytes(std::span(&value, 1)));
}

class Writer {
public:
  explicit Writer(const Executable &executable) { encode(executable); }

  void write(std::ostream &out) const {
    out << kMagic << bytesIn(Header{kVersion, checksumOf(metadata), metadata.size()}) << metadata;
    uint64_t end = kMetadataOffset + metadata.size(), start = roundUp(end, kPageBytes);
    for (auto [offset, elements] : stored) {
      out << std::string(start + offset - end, '\0');
      // Linux caches a file in blocks as large as the writes, and maps a block whole. Small ones
      // keep the unread rows of an embedding table out of a process's memory.
      constexpr size_t kLargestWrite = size_t{256} << 10;
      for (size_t done = 0; done < elements.size(); done += kLargestWrite)
        out << elements.substr(done, kLargestWrite);
      end = start + offset + elements.size();
    }
  }

private:
  struct Stored {
    uint64_t offset;
    std::string_view elements;
  };

  template <typename T> void encode(const T &value) {
    if constexpr (Is<T, Tensor>) {
      encode(WeightPlace{value.dtype(), value.sizes(),
                         isAbsent(value) ? kAbsent : store(asChars(value.bytes()))});
    } else if constexpr (Is<T, std::string>) {
      encode(uint64_t{value.size()});
      metadata += value;
    } else if constexpr (std::is_trivially_copyable_v<T>) {
      metadata += bytesIn(value);
    } else if constexpr (std::ranges::range<T>) {
      encode(uint64_t{value.size()});
      for (const auto &element : value)
        encode(element);
    } else {
      std::apply([&](const auto &...fields) { (encode(fields), ...); }, fieldsOf(value));
    }
  }

  /// Equal weights, such as those that alternatives pack alike, are stored once.
  uint64_t store(std::string_view elements) {
    uint64_t end = stored.empty() ? 0 : stored.back().offset + stored.back().elements.size();
    Stored next{roundUp(end, abi::kAlignment), elements};
    auto [equal, isNew] = byHash.try_emplace(XXH64(elements.data(), elements.size(), 0), next);
    if (!isNew && equal->second.elements == elements)
      return equal->second.offset;
    stored.push_back(next);
    return next.offset;
  }

  std::string metadata;
  std::vector<Stored> stored;
  std::unordered_map<uint64_t, Stored> byHash;
};

class Reader {
public:
  explicit Reader(const MappedFile &file) : file(file), in(file.contents()) {
    if (!in.starts_with(kMagic))
      throw Error("this is not a compiled Plait model");
    in.remove_prefix(kMagic.size());
    auto header = decode<Header>();
    if (header.version != kVersion)
      throw Error(
          "the file has format version {}, and this Plait reads {}; compile the model again",
          header.version, kVersion);
    in = take(header.metadataBytes);
    if (checksumOf(in) != header.checksum)
      throw Error("the file is damaged: its checksum does not match");
    weightsOffset = roundUp(kMetadataOffset + in.size(), kPageBytes);
  }

  template <typename T> T decode() {
    if constexpr (Is<T, Tensor>) {
      return map(decode<WeightPlace>());
    } else if constexpr (Is<T, std::string>) {
      return T(take(decode<uint64_t>()));
    } else {
      T value{};
      fill(value);
      return value;
    }
  }

private:
  template <typename T> void fill(T &value) {
    if constexpr (std::is_trivially_copyable_v<T>)
      std::memcpy(&value, take(sizeof(T)).data(), sizeof(T));
    else if constexpr (std::ranges::range<T>)
      for (auto count = decode<uint64_t>(); count > 0; --count)
        value.push_back(decode<typename T::value_type>());
    else
      std::apply([&]<typename... Fields>(Fields &...fields) { ((fields = decode<Fields>()), ...); },
                 fieldsOf(value));
  }

  std::string_view take(uint64_t count) {
    requireBytes(in, count);
    return std::exchange(in, in.substr(count)).substr(0, count);
  }

  Tensor map(const WeightPlace &place) const {
    if (place.offset == kAbsent)
      return absentWeight(place.dtype, place.sizes);
    uint64_t offset = weightsOffset + place.offset;
    requireBytes(file.contents(), offset + countElements(place.sizes) * bytesOf(place.dtype));
    return file.tensorAt(offset, place.dtype, place.sizes);
  }

  const MappedFile &file;
  std::string_view in;
  uint64_t weightsOffset = 0;
};

} // namespace

Executable parseExecutable(const MappedFile &file) { return Reader(file).decode<Executable>(); }

void writeExecutable(const Executable &executable, std::ostream &out) {
  Writer(executable).write(out);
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
