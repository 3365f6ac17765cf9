// One ONNX node, as the function that converts it sees it.
#pragma once

#include "frontend/array/Array.h"

#include <map>
#include <set>

namespace onnx {
class AttributeProto;
} // namespace onnx

namespace plait::importer {

using namespace array;

class Model;

using Attributes = std::map<std::string, const onnx::AttributeProto *, std::less<>>;
/// An input that a node leaves out is empty.
using Inputs = std::vector<std::optional<Array>>;

/// Remembers which inputs and attributes were asked for, so that none is silently ignored.
class Node {
public:
  Node(Graph &graph, Model &model, int64_t opset, Inputs inputs, Attributes attributes,
       int64_t outputCount)
      : graph(graph), opset(opset), outputCount(outputCount), model(model),
        operands(std::move(inputs)), attributes(std::move(attributes)) {}

  Array input(size_t index);
  std::optional<Array> optionalInput(size_t index);
  /// All inputs, of which there must be at least one.
  Arrays inputs();

  /// `T` is int64_t, double, std::string, Ints, std::vector<double>, Tensor or DType.
  template <typename T> std::optional<T> find(std::string_view name);
  template <typename T> T get(std::string_view name) {
    if (std::optional<T> value = find<T>(name))
      return *value;
    throw Error("the attribute '{}' is missing", name);
  }

  int64_t integer(std::string_view name, int64_t otherwise) {
    return find<int64_t>(name).value_or(otherwise);
  }
  bool flag(std::string_view name, bool otherwise = false) { return integer(name, otherwise) != 0; }
  double real(std::string_view name, double otherwise) {
    return find<double>(name).value_or(otherwise);
  }

  /// What the text of an attribute stands for. The first choice is the default.
  template <typename T>
  T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> choices) {
    std::optional<std::string> text = find<std::string>(name);
    for (const auto &[spelling, meaning] : choices)
      if (!text || *text == spelling)
        return meaning;
    throw Error("{} '{}' is not supported", name, *text);
  }

  /// A list that old opsets give as the attribute `name` and new ones as an input.
  std::optional<Array> list(std::string_view name, size_t index);

  /// Accepts attributes that cannot affect the result.
  void ignore(std::initializer_list<std::string_view> names);

  /// Throws Error if the node has an input or attribute that nothing has asked for.
  void checkAllRead() const;

  Graph &graph;
  const int64_t opset;
  const int64_t outputCount;

private:
  Model &model;
  Inputs operands;
  Attributes attributes;
  std::set<size_t> readInputs;
  std::set<std::string, std::less<>> readAttributes;
};

} // namespace plait::importer
