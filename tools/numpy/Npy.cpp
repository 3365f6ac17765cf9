#include "tools/numpy/Npy.h"

#include "runtime/Files.h"
#include "support/Error.h"

#include <algorithm>
#include <cstring>
#include <fmt/ranges.h>
#include <sstream>

namespace plait {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

/// Such as "f4".
std::string typeCode(DType dtype) {
  char kind = dtype == DType::BF16 ? 'V' : "biuf"[static_cast<int>(infoOf(dtype).kind)];
  return fmt::format("{}{}", kind, bytesOf(dtype));
}

std::string_view take(std::string_view &in, size_t count) {
  if (in.size() < count)
    throw Error("the array is truncated");
  std::string_view taken = in.substr(0, count);
  in.remove_prefix(count);
  return taken;
}

/// The header, which is a Python dict: `{'descr': '<f4', 'fortran_order': False, 'shape': (2,)}`.
std::string_view takeHeader(std::string_view &in) {
  if (!in.starts_with(kMagic))
    throw Error("this is not a .npy array");
  in.remove_prefix(kMagic.size());
  size_t lengthBytes = take(in, 2)[0] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, take(in, lengthBytes).data(), lengthBytes);
  return take(in, length);
}

/// The header's value for `key`, from after `open` up to one of `close`.
std::string field(std::string_view header, std::string_view key, char open,
                  std::string_view close) {
  size_t start = header.find(open, header.find(':', header.find(key)));
  size_t end = header.find_first_of(close, start + 1);
  if (start == std::string_view::npos || end == std::string_view::npos)
    throw Error("the array's header has no valid '{}'", key);
  return std::string(header.substr(start + 1, end - start - 1));
}

DType parseType(std::string_view descr) {
  for (const DTypeInfo &info : kDTypes)
    if (descr.find_first_of("<>|=") == 0 && descr.substr(1) == typeCode(info.dtype))
      return info.dtype;
  throw Error("the array's element type '{}' is not supported", descr);
}

std::vector<int64_t> parseShape(std::string text) {
  std::ranges::replace(text, ',', ' ');
  std::istringstream stream(text);
  std::vector<int64_t> sizes;
  while (!(stream >> std::ws).eof())
    if (!(stream >> sizes.emplace_back()))
      throw Error("the array's header has no valid 'shape'");
  return sizes;
}

/// Fills `tensor` from elements whose first axis varies fastest.
void copyFromFortran(std::string_view elements, const Tensor &tensor) {
  int64_t width = bytesOf(tensor.dtype());
  for (int64_t from = 0; from < tensor.count(); ++from) {
    int64_t rest = from, to = 0;
    for (int64_t size : tensor.sizes()) {
      to = to * size + rest % size;
      rest /= size;
    }
    std::memcpy(&tensor.bytes()[to * width], &elements[from * width], width);
  }
}

Tensor parse(std::string_view in) {
  std::string_view header = takeHeader(in);
  if (field(header, "descr", ':', ",").find('[') != std::string::npos)
    throw Error("arrays of records are not supported");
  std::string descr = field(header, "descr", '\'', "'");
  DType dtype = parseType(descr);
  std::vector<int64_t> sizes = parseShape(field(header, "shape", '(', ")"));
  int width = bytesOf(dtype);
  std::string_view elements = take(in, countElements(sizes) * width);

  Tensor tensor(dtype, sizes);
  std::span<char> bytes = tensor.as<char>();
  if (field(header, "fortran_order", ':', ",}").ends_with("True"))
    copyFromFortran(elements, tensor);
  else
    std::ranges::copy(elements, bytes.begin());
  if (descr.starts_with('>'))
    for (size_t i = 0; i < bytes.size(); i += width)
      std::ranges::reverse(bytes.subspan(i, width));
  if (dtype == DType::Bool) // A view of other bytes may hold any value.
    std::ranges::transform(bytes, bytes.begin(), [](char byte) { return byte != 0; });
  return tensor;
}

} // namespace

Tensor parseNpy(std::string_view contents, std::string_view origin) {
  try {
    return parse(contents);
  } catch (const Error &error) {
    throw Error("{}: {}", origin, error.what());
  }
}

std::string formatNpy(const Tensor &tensor) {
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{})}}",
                                   typeCode(tensor.dtype()), fmt::join(tensor.sizes(), ", "),
                                   tensor.sizes().size() == 1 ? "," : "");
  // Version 1.0 and a 2-byte length precede the header, and the elements start on 64 bytes.
  header.append(63 - (kMagic.size() + 4 + header.size()) % 64, ' ') += '\n';
  std::string out = fmt::format("{}{:c}{:c}{}{}{}", kMagic, 1, 0, static_cast<char>(header.size()),
                                static_cast<char>(header.size() >> 8), header);
  out += asChars(tensor.bytes());
  return out;
}

} // namespace plait
