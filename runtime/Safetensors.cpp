#include "runtime/Safetensors.h"

#include "runtime/Files.h"
#include "support/Error.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <utility>

namespace plait {
namespace {

using Json = nlohmann::json;

/// In the order of DType.
constexpr std::array<std::string_view, kDTypes.size()> kTypeNames{
    "BOOL", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F16", "BF16", "F32", "F64"};
constexpr std::string_view kMetadataKey = "__metadata__";
constexpr size_t kSizeBytes = sizeof(uint64_t);

/// A tensor's place among the bytes after the header.
struct Entry {
  std::string name;
  DType dtype;
  std::vector<int64_t> sizes;
  int64_t begin, end;
};

std::string_view headerOf(std::string_view contents) {
  if (contents.size() <= kSizeBytes || contents[kSizeBytes] != '{')
    throw Error("this is not a safetensors file");
  uint64_t bytes = 0;
  std::memcpy(&bytes, contents.data(), kSizeBytes);
  if (bytes > contents.size() - kSizeBytes)
    throw Error("the file is truncated within its header");
  return contents.substr(kSizeBytes, bytes);
}

std::vector<int64_t> readCounts(const Json &fields, const char *key) {
  auto isCount = [](const Json &n) { return n.is_number_unsigned() && n.get<int64_t>() >= 0; };
  auto list = fields.find(key);
  if (list == fields.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), isCount))
    throw Error("its {} is not a list of whole numbers", key);
  return list->get<std::vector<int64_t>>();
}

DType readType(const Json &fields) {
  auto field = fields.find("dtype");
  if (field == fields.end() || !field->is_string())
    throw Error("it has no dtype");
  const auto &name = field->get_ref<const std::string &>();
  const auto *found = std::ranges::find(kTypeNames, name);
  if (found == kTypeNames.end())
    throw Error("the element type {} is not supported", name);
  return kDTypes[found - kTypeNames.begin()].dtype;
}

Entry readEntry(const std::string &name, const Json &fields) {
  try {
    DType dtype = readType(fields);
    std::vector<int64_t> sizes = readCounts(fields, "shape");
    std::vector<int64_t> offsets = readCounts(fields, "data_offsets");
    int64_t bytes = countElements(sizes) * bytesOf(dtype);
    if (offsets.size() != 2 || offsets[1] - offsets[0] != bytes)
      throw Error("its data_offsets do not span the {} bytes that its type and shape need", bytes);
    return {name, dtype, std::move(sizes), offsets[0], offsets[1]};
  } catch (const Error &error) {
    throw Error("tensor '{}': {}", name, error.what());
  }
}

/// The format has the tensors fill the data exactly, which shows most damage to the header.
void checkCoverage(const std::vector<Entry> &entries, int64_t dataBytes) {
  std::multimap<std::pair<int64_t, int64_t>, std::string_view> inOrder;
  for (const Entry &entry : entries)
    inOrder.emplace(std::pair(entry.begin, entry.end), entry.name);
  int64_t end = 0;
  for (const auto &[range, name] : inOrder) {
    if (range.first != end)
      throw Error("the file is damaged: tensor '{}' does not start where the last one ends", name);
    end = range.second;
  }
  if (end != dataBytes)
    throw Error("the file is {}: it has {} bytes of data, and its header describes {}",
                end > dataBytes ? "truncated" : "damaged", dataBytes, end);
}

NamedTensors parse(const MappedFile &file) {
  std::string_view text = headerOf(file.contents());
  const Json header = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!header.is_object())
    throw Error("the file is damaged: its header is not JSON");
  std::vector<Entry> entries;
  for (const auto &[name, fields] : header.get_ref<const Json::object_t &>())
    if (name != kMetadataKey)
      entries.push_back(readEntry(name, fields));
  size_t dataOffset = kSizeBytes + text.size();
  checkCoverage(entries, static_cast<int64_t>(file.contents().size() - dataOffset));
  NamedTensors tensors;
  for (const Entry &entry : entries)
    tensors.emplace(entry.name, file.tensorAt(dataOffset + entry.begin, entry.dtype, entry.sizes));
  return tensors;
}

using NamedTensor = NamedTensors::value_type;

std::string writeHeader(std::span<const NamedTensor *const> tensors) {
  Json header = Json::object();
  size_t end = 0;
  for (const NamedTensor *entry : tensors) {
    const auto &[name, tensor] = *entry;
    if (name == kMetadataKey)
      throw Error("safetensors reserves the name '{}'", name);
    size_t begin = std::exchange(end, end + tensor.bytes().size());
    header[name] = {{"dtype", kTypeNames[static_cast<size_t>(tensor.dtype())]},
                    {"shape", tensor.sizes()},
                    {"data_offsets", {begin, end}}};
  }
  try {
    std::string text = header.dump();
    return text.append(-text.size() % kSizeBytes, ' ');
  } catch (const Json::exception &) {
    throw Error("the name of a weight is not UTF-8, which safetensors needs");
  }
}

} // namespace

NamedTensors readSafetensors(const std::filesystem::path &path) {
  MappedFile file(path);
  try {
    return parse(file);
  } catch (const Error &error) {
    throw Error("{}: {}", path.string(), error.what());
  }
}

void writeSafetensors(const NamedTensors &tensors, const std::filesystem::path &path) {
  std::vector<const NamedTensor *> widestFirst; // Which aligns every tensor without a gap.
  for (const NamedTensor &entry : tensors)
    widestFirst.push_back(&entry);
  std::ranges::stable_sort(widestFirst, std::greater(),
                           [](const NamedTensor *entry) { return bytesOf(entry->second.dtype()); });
  std::string header = writeHeader(widestFirst);
  writeAtomically(path, [&](std::ostream &out) {
    uint64_t bytes = header.size();
    out << asChars(std::as_bytes(std::span(&bytes, 1))) << header;
    for (const NamedTensor *entry : widestFirst)
      out << asChars(entry->second.bytes());
  });
}

} // namespace plait
