// One ONNX node, as the function that converts it sees it.
#pragma once

#include "frontend/onnx/Datum.h"
#include "frontend/onnx/Options.h"

#include <functional>
#include <map>
#include <set>

namespace onnx {
class AttributeProto;
class GraphProto;
} // namespace onnx

namespace plait::importer {

using namespace array;

class Model;

using Attributes = std::map<std::string, const onnx::AttributeProto *, std::less<>>;
using Strings = std::vector<std::string>;

/// What a node may ask of the graph around it.
class Site {
public:
  virtual ~Site() = default;

  /// Traces a graph that is an attribute of the node. In a loop, `step` counts the iterations.
  virtual Data call(const onnx::GraphProto &body, const Data &arguments,
                    std::optional<Array> step) = 0;
  /// Traces a value of the node's own graph again, with other data for some of its values.
  virtual Datum recompute(const std::string &output, const Strings &names, const Data &data) = 0;
  /// A key for random numbers that differs from run to run and from step to step, and unless there
  /// is a seed, from node to node.
  virtual Array randomKey(std::optional<double> seed) = 0;
};

using Subgraph = std::function<Data(const Data &arguments, std::optional<Array> step)>;

/// What all nodes of a model share.
struct Context {
  Graph &graph;
  Model &model;
  const ImportOptions &options;
};

/// Remembers which inputs and attributes were asked for, so that none is silently ignored.
class Node {
public:
  Node(const Context &context, Site &site, int64_t opset, Data inputs, Attributes attributes,
       int64_t outputCount)
      : graph(context.graph), options(context.options), site(site), opset(opset),
        outputCount(outputCount), model(context.model), operands(std::move(inputs)),
        attributes(std::move(attributes)) {}

  /// An input of any kind, which is nothing if the node leaves it out.
  Datum datum(size_t index);
  /// All of them from `first` on.
  Data data(size_t first = 0);
  /// Has the tensors of narrow formats pass for their codes, and returns the format.
  const NarrowFormat *stripFormat();

  Array input(size_t index);
  std::optional<Array> optionalInput(size_t index);
  /// Adds an optional input, such as a bias.
  Array plusInput(Array x, size_t index);
  /// All inputs, of which there must be at least one.
  Arrays inputs();
  /// An input with one element, as a scalar. Exporters also write an empty one for none.
  std::optional<Array> optionalScalar(size_t index);
  Array scalarInput(size_t index);

  Subgraph subgraph(std::string_view name);

  /// `T` is int64_t, double, std::string, a vector of those, Tensor, Datum, DType or ElementType.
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

  /// The node as a user's function sees it.
  CustomNode describe();

  Graph &graph;
  const ImportOptions &options;
  Site &site;
  const int64_t opset;
  const int64_t outputCount;

private:
  Model &model;
  Data operands;
  Attributes attributes;
  std::set<size_t> readInputs;
  std::set<std::string, std::less<>> readAttributes;
};

} // namespace plait::importer
