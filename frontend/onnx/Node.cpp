#include "frontend/onnx/Node.h"

#include "frontend/array/Ops.h"
#include "frontend/onnx/CustomOp.h"
#include "frontend/onnx/Model.h"

#include <onnx/onnx_pb.h>

namespace plait::importer {
namespace {

using onnx::AttributeProto;

template <typename T> T read(const AttributeProto &attribute, Model &model) {
  auto expect = [&](AttributeProto::AttributeType type) {
    if (attribute.type() != type)
      throw Error("the attribute '{}' must be of type {}", attribute.name(),
                  AttributeProto::AttributeType_Name(type));
  };
  if constexpr (std::is_same_v<T, DType>) {
    auto [dtype, format] = read<ElementType>(attribute, model);
    if (format)
      throw Error("the element type {} is not supported here", format->name);
    return dtype;
  } else if constexpr (std::is_same_v<T, ElementType>) {
    onnx::TensorProto::DataType named{}; // The oldest opsets spell it out.
    return toElementType(attribute.type() == AttributeProto::STRING &&
                                 onnx::TensorProto::DataType_Parse(attribute.s(), &named)
                             ? named
                             : read<int64_t>(attribute, model));
  } else if constexpr (std::is_same_v<T, const onnx::GraphProto *>) {
    expect(AttributeProto::GRAPH);
    return &attribute.g();
  } else if constexpr (std::is_same_v<T, Strings>) {
    expect(AttributeProto::STRINGS);
    return {attribute.strings().begin(), attribute.strings().end()};
  } else if constexpr (std::is_same_v<T, int64_t>) {
    expect(AttributeProto::INT);
    return attribute.i();
  } else if constexpr (std::is_same_v<T, double>) {
    expect(AttributeProto::FLOAT);
    return attribute.f();
  } else if constexpr (std::is_same_v<T, std::string>) {
    expect(AttributeProto::STRING);
    return attribute.s();
  } else if constexpr (std::is_same_v<T, Ints>) {
    expect(AttributeProto::INTS);
    return {attribute.ints().begin(), attribute.ints().end()};
  } else if constexpr (std::is_same_v<T, std::vector<double>>) {
    expect(AttributeProto::FLOATS);
    return {attribute.floats().begin(), attribute.floats().end()};
  } else {
    expect(AttributeProto::TENSOR);
    return model.tensor(attribute.t());
  }
}

CustomNode::Attribute readAny(const AttributeProto &attribute, Model &model) {
  switch (attribute.type()) {
  case AttributeProto::INT:
    return read<int64_t>(attribute, model);
  case AttributeProto::FLOAT:
    return read<double>(attribute, model);
  case AttributeProto::STRING:
    return read<std::string>(attribute, model);
  case AttributeProto::INTS:
    return read<Ints>(attribute, model);
  case AttributeProto::FLOATS:
    return read<std::vector<double>>(attribute, model);
  case AttributeProto::STRINGS:
    return read<Strings>(attribute, model);
  default:
    return read<Tensor>(attribute, model);
  }
}

} // namespace

Datum Node::datum(size_t index) {
  readInputs.insert(index);
  return index < operands.size() ? operands[index] : Datum();
}

Data Node::data(size_t first) {
  Data all;
  for (size_t index = first; index < operands.size(); ++index)
    all.push_back(datum(index));
  return all;
}

const NarrowFormat *Node::stripFormat() {
  const NarrowFormat *format = operands.empty() ? nullptr : operands[0].format;
  for (Datum &operand : operands)
    if (operand.format == format)
      operand.format = nullptr;
  return format;
}

Array Node::input(size_t index) {
  if (std::optional<Array> x = optionalInput(index))
    return *x;
  throw Error("input {} is missing", index);
}

std::optional<Array> Node::optionalInput(size_t index) {
  Datum x = datum(index);
  return x ? std::optional(x.tensor()) : std::nullopt;
}

std::optional<Array> Node::optionalScalar(size_t index) {
  std::optional<Array> x = optionalInput(index);
  return x && x->count() != 0 ? std::optional(reshape(*x, {})) : std::nullopt;
}

Array Node::scalarInput(size_t index) { return reshape(input(index), {}); }

Array Node::plusInput(Array x, size_t index) {
  std::optional<Array> addend = optionalInput(index);
  return addend ? x + *addend : x;
}

Arrays Node::inputs() {
  Arrays all{input(0)};
  while (all.size() < operands.size())
    all.push_back(input(all.size()));
  return all;
}

template <typename T> std::optional<T> Node::find(std::string_view name) {
  auto found = attributes.find(name);
  if (found == attributes.end())
    return std::nullopt;
  readAttributes.emplace(name);
  const AttributeProto &attribute = *found->second;
  if constexpr (std::is_same_v<T, Datum>) {
    Array codes = graph.constant(read<Tensor>(attribute, model));
    return Datum(codes, toElementType(attribute.t().data_type()).format);
  } else {
    return read<T>(attribute, model);
  }
}

template std::optional<int64_t> Node::find(std::string_view);
template std::optional<double> Node::find(std::string_view);
template std::optional<std::string> Node::find(std::string_view);
template std::optional<Ints> Node::find(std::string_view);
template std::optional<std::vector<double>> Node::find(std::string_view);
template std::optional<Tensor> Node::find(std::string_view);
template std::optional<DType> Node::find(std::string_view);
template std::optional<Datum> Node::find(std::string_view);
template std::optional<ElementType> Node::find(std::string_view);
template std::optional<Strings> Node::find(std::string_view);

Subgraph Node::subgraph(std::string_view name) {
  return std::bind_front(&Site::call, &site, std::cref(*get<const onnx::GraphProto *>(name)));
}

CustomNode Node::describe() {
  CustomNode node{.graph = graph, .outputCount = static_cast<size_t>(outputCount)};
  for (size_t index = 0; index < operands.size(); ++index)
    node.inputs.push_back(optionalInput(index));
  for (const auto &[name, attribute] : attributes)
    node.attributes.emplace(name, readAny(*attribute, model));
  return node;
}

std::optional<Array> Node::list(std::string_view name, size_t index) {
  if (std::optional<Ints> values = find<Ints>(name))
    return sizeVector(graph, {values->begin(), values->end()});
  return optionalInput(index);
}

void Node::ignore(std::initializer_list<std::string_view> names) {
  for (std::string_view name : names)
    readAttributes.emplace(name);
}

void Node::checkAllRead() const {
  for (const auto &[name, attribute] : attributes)
    if (!readAttributes.contains(name))
      throw Error("the attribute '{}' is not supported", name);
  for (size_t index = 0; index < operands.size(); ++index)
    if (operands[index] && !readInputs.contains(index))
      throw Error("input {} is not supported", index);
}

} // namespace plait::importer
