#include "frontend/onnx/Model.h"

#include "frontend/onnx/Datum.h"
#include "support/Error.h"

#include "llvm/Support/MemoryBuffer.h"

#include <charconv>
#include <deque>
#include <onnx/defs/parser.h>

namespace plait::importer {
namespace {

namespace fs = std::filesystem;
using onnx::TensorProto;

std::shared_ptr<llvm::MemoryBuffer> mapFile(const fs::path &path, std::string_view role) {
  std::error_code error;
  if (!fs::is_regular_file(path, error))
    throw Error("cannot read {} {}: {}", role, path.string(),
                error ? error.message() : "it is not a regular file");
  auto buffer = llvm::MemoryBuffer::getFile(path.string(), /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
  if (!buffer)
    throw Error("cannot read {} {}: {}", role, path.string(), buffer.getError().message());
  return std::move(*buffer);
}

void parseText(const fs::path &file, const std::string &text, onnx::ModelProto &model) {
  std::string complaint;
  try {
    if (onnx::Common::Status status = onnx::OnnxParser::Parse(model, text.c_str()); !status.IsOK())
      complaint = status.ErrorMessage();
  } catch (const std::exception &error) { // For a number that is out of range.
    complaint = error.what();
  }
  if (!complaint.empty())
    throw Error("{} is not ONNX text: {:.300}", file.string(), complaint);
}

/// Whether a weights file lies in the model's folder or below. If the model is a symbolic link, as
/// in the Hugging Face cache, its weights may be links to files beside its target.
bool liesWithModel(const fs::path &weights, const fs::path &model) {
  std::error_code ignored; // A path that cannot be resolved is empty, and lies nowhere.
  fs::path target = fs::canonical(weights, ignored);
  fs::path inside = target.lexically_relative(fs::canonical(model.parent_path(), ignored));
  return (!inside.empty() && *inside.begin() != "..") ||
         target.parent_path() == fs::canonical(model, ignored).parent_path();
}

uint64_t parseCount(const std::string &text) {
  uint64_t count = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size())
    throw Error("'{}' is not an offset or a length", text);
  return count;
}

void checkByteCount(uint64_t bytes, DType dtype, const std::vector<int64_t> &sizes) {
  if (uint64_t needed = countElements(sizes) * bytesOf(dtype); bytes != needed)
    throw Error("it has {} bytes of data, but its type and shape need {}", bytes, needed);
}

/// Views `bytes`, which `owner` keeps alive.
Tensor viewBytes(const std::shared_ptr<void> &owner, std::string_view bytes, DType dtype,
                 std::vector<int64_t> sizes) {
  checkByteCount(bytes.size(), dtype, sizes);
  auto *data = reinterpret_cast<std::byte *>(const_cast<char *>(bytes.data()));
  return {dtype, std::move(sizes), {owner, data}};
}

/// A narrow element lies in the low bytes of an entry.
template <typename Entries>
Tensor copyEntries(const Entries &entries, DType dtype, std::vector<int64_t> sizes) {
  size_t width = bytesOf(dtype);
  checkByteCount(entries.size() * width, dtype, sizes);
  Tensor tensor(dtype, std::move(sizes));
  for (int i = 0; i < entries.size(); ++i)
    std::memcpy(tensor.bytes().data() + i * width, &entries[i], width);
  return tensor;
}

Tensor copyTypedData(const TensorProto &proto, DType dtype, std::vector<int64_t> sizes) {
  switch (dtype) {
  case DType::F32:
    return copyEntries(proto.float_data(), dtype, std::move(sizes));
  case DType::F64:
    return copyEntries(proto.double_data(), dtype, std::move(sizes));
  case DType::I64:
    return copyEntries(proto.int64_data(), dtype, std::move(sizes));
  case DType::U32:
  case DType::U64:
    return copyEntries(proto.uint64_data(), dtype, std::move(sizes));
  default:
    return copyEntries(proto.int32_data(), dtype, std::move(sizes));
  }
}

/// Any byte but 0 is true in a file, and only 1 is in a tensor.
Tensor normalizeBools(const Tensor &bools) {
  Tensor normal(DType::Bool, bools.sizes());
  std::ranges::transform(bools.as<char>(), normal.as<bool>().begin(),
                         [](char c) { return c != 0; });
  return normal;
}

/// Gives each of the elements that share a byte, low bits first, one of its own.
Tensor unpack(const Tensor &packed, const array::NarrowFormat &format, std::vector<int64_t> sizes) {
  Tensor codes(format.storage(), std::move(sizes));
  std::span<const uint8_t> bytes = packed.as<uint8_t>();
  int64_t mask = (1 << format.bits) - 1, lowest = format.lowest(), bit = 0;
  for (int8_t &code : codes.as<int8_t>()) {
    code = static_cast<int8_t>((((bytes[bit / 8] >> bit % 8) - lowest) & mask) + lowest);
    bit += format.bits;
  }
  return codes;
}

} // namespace

struct Model::Messages {
  onnx::ModelProto model;
  std::deque<onnx::FunctionProto> functions;
};

Model::Model(const fs::path &file, std::optional<std::string_view> contents)
    : messages(std::make_shared<Messages>()) {
  std::shared_ptr<llvm::MemoryBuffer> mapped = contents ? nullptr : mapFile(file, "the model");
  std::string_view bytes = contents ? *contents : std::string_view(mapped->getBuffer());
  if (mapped || file.has_parent_path())
    this->file = fs::absolute(file);
  onnx::ModelProto &model = messages->model;
  if (file.extension() == ".onnxtxt")
    parseText(file, std::string(bytes), model);
  else if (bytes.size() > INT_MAX || !model.ParseFromString(bytes))
    model.Clear();
  if (!model.has_graph() || model.opset_import().empty())
    throw Error("{} is not an ONNX model, or it is truncated", file.string());
}

const onnx::ModelProto &Model::proto() const { return messages->model; }

onnx::FunctionProto &Model::newFunction() { return messages->functions.emplace_back(); }

Tensor Model::tensor(const TensorProto &proto) {
  try {
    auto [dtype, format] = toElementType(proto.data_type());
    std::vector<int64_t> shape(proto.dims().begin(), proto.dims().end()), sizes = shape;
    bool isPacked = format && format->bits < 8;
    if (isPacked)
      sizes = {(countElements(shape) + 8 / format->bits - 1) / (8 / format->bits)};
    Tensor tensor = proto.data_location() == TensorProto::EXTERNAL
                        ? externalTensor(proto, dtype, sizes)
                    : proto.has_raw_data() ? viewBytes(messages, proto.raw_data(), dtype, sizes)
                                           : copyTypedData(proto, dtype, sizes);
    if (isPacked)
      return unpack(tensor, *format, shape);
    return dtype == DType::Bool ? normalizeBools(tensor) : tensor;
  } catch (const Error &error) {
    throw Error("tensor '{}': {}", proto.name(), error.what());
  }
}

Tensor Model::externalTensor(const TensorProto &proto, DType dtype, std::vector<int64_t> sizes) {
  std::map<std::string, std::string> entries;
  for (const onnx::StringStringEntryProto &entry : proto.external_data())
    entries[entry.key()] = entry.value();
  uint64_t offset = entries.contains("offset") ? parseCount(entries["offset"]) : 0;
  uint64_t length = entries.contains("length") ? parseCount(entries["length"])
                                               : countElements(sizes) * bytesOf(dtype);
  std::shared_ptr<llvm::MemoryBuffer> weights = weightsFile(entries["location"]);
  std::string_view contents = weights->getBuffer();
  if (offset > contents.size() || length > contents.size() - offset)
    throw Error("the weights file {} is truncated: it has {} bytes, and {} are needed from {} on",
                entries["location"], contents.size(), length, offset);
  return viewBytes(weights, contents.substr(offset, length), dtype, std::move(sizes));
}

std::shared_ptr<llvm::MemoryBuffer> Model::weightsFile(const std::string &location) {
  std::shared_ptr<llvm::MemoryBuffer> &weights = weightsFiles[location];
  if (weights)
    return weights;
  if (file.empty())
    throw Error("a model in memory has no folder to find the weights file '{}' in", location);
  fs::path relative = fs::path(location).lexically_normal(), path = file.parent_path() / relative;
  std::error_code ignored; // Mapping the file reports the same trouble.
  if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." ||
      (fs::exists(path, ignored) && !liesWithModel(path, file)))
    throw Error("the weights file '{}' is not inside the model's folder", location);
  return weights = mapFile(path, "the weights file");
}

} // namespace plait::importer
