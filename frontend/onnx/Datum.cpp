#include "frontend/onnx/Datum.h"

#include "frontend/array/Ops.h"

#include <algorithm>
#include <fmt/ranges.h>
#include <onnx/onnx_pb.h>

namespace plait::importer {
namespace {

using namespace array;
using onnx::TensorProto;

constexpr std::pair<int, ElementType> kTypes[] = {
    {TensorProto::BOOL, {DType::Bool}},
    {TensorProto::INT8, {DType::I8}},
    {TensorProto::INT16, {DType::I16}},
    {TensorProto::INT32, {DType::I32}},
    {TensorProto::INT64, {DType::I64}},
    {TensorProto::UINT8, {DType::U8}},
    {TensorProto::UINT16, {DType::U16}},
    {TensorProto::UINT32, {DType::U32}},
    {TensorProto::UINT64, {DType::U64}},
    {TensorProto::FLOAT16, {DType::F16}},
    {TensorProto::BFLOAT16, {DType::BF16}},
    {TensorProto::FLOAT, {DType::F32}},
    {TensorProto::DOUBLE, {DType::F64}},
    {TensorProto::INT2, {DType::I8, &kInt2}},
    {TensorProto::INT4, {DType::I8, &kInt4}},
    {TensorProto::UINT2, {DType::U8, &kUInt2}},
    {TensorProto::UINT4, {DType::U8, &kUInt4}},
    {TensorProto::FLOAT4E2M1, {DType::U8, &kFloat4E2M1}},
    {TensorProto::FLOAT8E4M3FN, {DType::U8, &kFloat8E4M3}},
    {TensorProto::FLOAT8E4M3FNUZ, {DType::U8, &kFloat8E4M3UZ}},
    {TensorProto::FLOAT8E5M2, {DType::U8, &kFloat8E5M2}},
    {TensorProto::FLOAT8E5M2FNUZ, {DType::U8, &kFloat8E5M2UZ}},
    {TensorProto::FLOAT8E8M0, {DType::U8, &kFloat8E8M0}},
};

const auto *findType(int64_t code) {
  return std::ranges::find(kTypes, code, &std::pair<int, ElementType>::first);
}

void checkWholeSequence(const Datum &datum) {
  if (datum.kind == Datum::Kind::Tail)
    throw Error("a loop can only append to a sequence that it carries");
  if (!datum.isSequence())
    throw Error("a sequence is needed, not {}", datum);
}

} // namespace

ElementType toElementType(int64_t code) {
  if (isSupportedType(code))
    return findType(code)->second;
  const std::string &name = onnx::TensorProto_DataType_Name(static_cast<int>(code));
  throw Error("the element type {} is not supported", name.empty() ? std::to_string(code) : name);
}

int toTypeCode(ElementType type) {
  return std::ranges::find(kTypes, type, &std::pair<int, ElementType>::second)->first;
}

bool isSupportedType(int64_t code) { return findType(code) != std::end(kTypes); }

Array Datum::codes() const {
  if (kind != Kind::Tensor)
    throw Error("a tensor is needed, not {}", *this);
  return arrays[0];
}

Array Datum::tensor() const {
  if (format)
    throw Error("the element type {} is not supported here; cast it first", format->name);
  return codes();
}

Arrays Datum::items() const {
  checkWholeSequence(*this);
  if (kind == Kind::List)
    return arrays;
  Arrays items;
  for (int64_t i = 0; i < fixedSize(length()); ++i)
    items.push_back(takeOne(arrays[0], i, 0));
  return items;
}

Array Datum::stacked() const {
  checkWholeSequence(*this);
  return kind == Kind::Stack ? arrays[0] : stack(arrays, 0);
}

Expr Datum::length() const {
  checkWholeSequence(*this);
  return kind == Kind::Stack ? arrays[0].size(0) : std::ssize(arrays);
}

std::string format_as(const Datum &datum) { // NOLINT(readability-identifier-naming)
  if (datum.kind != Datum::Kind::Tensor)
    return datum ? "a sequence" : "nothing";
  Array x = datum.arrays[0];
  return datum.format ? fmt::format("{}{}", datum.format->name, x.shape()) : format_as(x);
}

Arrays arraysOf(const Data &data) {
  Arrays arrays;
  for (const Datum &datum : data) {
    arrays.insert(arrays.end(), datum.arrays.begin(), datum.arrays.end());
    if (datum.isPresent)
      arrays.push_back(*datum.isPresent);
  }
  return arrays;
}

Data withArrays(Data data, const Arrays &arrays) {
  auto next = arrays.begin();
  for (Datum &datum : data) {
    for (Array &x : datum.arrays)
      x = *next++;
    if (datum.isPresent)
      datum.isPresent = *next++;
  }
  return data;
}

bool haveSameForm(const Datum &a, const Datum &b) {
  return a.kind == b.kind && a.arrays.size() == b.arrays.size() && a.format == b.format &&
         a.isPresent.has_value() == b.isPresent.has_value();
}

Datum convert(const Datum &x, ElementType type, const EncodeOptions &options) {
  if (x.type() == type)
    return x;
  if (!type.format)
    return astype(x.values(), type.dtype);
  return {encode(x.values(), *type.format, options), type.format};
}

} // namespace plait::importer
