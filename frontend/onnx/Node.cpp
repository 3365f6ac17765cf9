#include "frontend/onnx/Node.h"

#include "frontend/array/Creation.h"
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
    return toDType(read<int64_t>(attribute, model));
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

} // namespace

Array Node::input(size_t index) {
  if (std::optional<Array> x = optionalInput(index))
    return *x;
  throw Error("input {} is missing", index);
}

std::optional<Array> Node::optionalInput(size_t index) {
  readInputs.insert(index);
  return index < operands.size() ? operands[index] : std::nullopt;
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
  return read<T>(*found->second, model);
}

template std::optional<int64_t> Node::find(std::string_view);
template std::optional<double> Node::find(std::string_view);
template std::optional<std::string> Node::find(std::string_view);
template std::optional<Ints> Node::find(std::string_view);
template std::optional<std::vector<double>> Node::find(std::string_view);
template std::optional<Tensor> Node::find(std::string_view);
template std::optional<DType> Node::find(std::string_view);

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
