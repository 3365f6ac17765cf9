#include "frontend/onnx/Translator.h"

#include "frontend/array/Control.h"
#include "frontend/array/Creation.h"
#include "frontend/array/Notes.h"
#include "frontend/onnx/Converters.h"
#include "frontend/onnx/Functions.h"
#include "frontend/onnx/Outline.h"

#include <fmt/ranges.h>
#include <unordered_map>

namespace plait::importer {
namespace {

/// How deep functions and branches may nest. It stops a function that calls itself.
constexpr int kDeepestNesting = 64;

/// What the nodes of one graph, branch or function body can see.
struct Scope {
  Opsets opsets;
  Attributes callerAttributes = {};
  Scope *outer = nullptr; ///< Only a branch sees the values around it.
  /// The label of every node here, in a body that the user has not written.
  std::string label = {};
  int depth = 0;
  std::unordered_map<std::string, std::optional<Array>> values = {};
  /// These become values when they are first read.
  std::unordered_map<std::string, const onnx::TensorProto *> initializers = {};
};

/// An Error that already names its node.
struct NodeError : Error {
  using Error::Error;
};

DeclaredInput::Size readSize(const onnx::TensorShapeProto::Dimension &size) {
  if (size.has_dim_value() && size.dim_value() >= 0)
    return size.dim_value();
  const std::string &name = size.dim_param();
  if (name.empty() || name == "?" || name == "-1" || name == "None")
    return {};
  return name;
}

DeclaredInput readInput(const onnx::ValueInfoProto &proto, bool hasDefault) {
  if (!proto.type().has_tensor_type())
    throw Error("the input '{}' is not a tensor", proto.name());
  const onnx::TypeProto::Tensor &type = proto.type().tensor_type();
  DeclaredInput input{proto.name(), toDType(type.elem_type()), std::nullopt, hasDefault};
  if (type.has_shape())
    std::ranges::transform(type.shape().dim(), std::back_inserter(input.sizes.emplace()), readSize);
  return input;
}

void addInitializers(const onnx::GraphProto &graph, Scope &scope) {
  if (!graph.sparse_initializer().empty())
    throw Error("sparse initializers are not supported");
  for (const onnx::TensorProto &initializer : graph.initializer())
    scope.initializers[initializer.name()] = &initializer;
}

/// In a function's body, an attribute may stand for one of the call's, and is absent if that is.
Attributes attributesOf(const onnx::NodeProto &node, const Scope &scope) {
  Attributes attributes;
  for (const onnx::AttributeProto &attribute : node.attribute()) {
    if (attribute.ref_attr_name().empty())
      attributes[attribute.name()] = &attribute;
    else if (scope.callerAttributes.contains(attribute.ref_attr_name()))
      attributes[attribute.name()] = scope.callerAttributes.at(attribute.ref_attr_name());
  }
  return attributes;
}

/// Such as "node 'sum' (Add of f32[3], f32[4])".
std::string describe(const std::string &label, const onnx::NodeProto &node, const Inputs &inputs) {
  constexpr size_t kMostShown = 4;
  std::vector<std::string> types;
  for (const std::optional<Array> &input : inputs)
    if (input && types.size() <= kMostShown)
      types.push_back(types.size() < kMostShown ? format_as(*input) : "...");
  return fmt::format("node '{}' ({}{}{})", label, node.op_type(), types.empty() ? "" : " of ",
                     fmt::join(types, ", "));
}

/// The outputs that the options choose, or else the graph's own.
std::vector<std::string> chooseOutputs(const onnx::GraphProto &graph,
                                       const ImportOptions &options) {
  if (options.outputs.empty())
    return outputNamesOf(graph);
  std::vector<std::string> known;
  std::set<std::string> seen{""};
  auto add = [&](const std::string &name) {
    if (seen.insert(name).second)
      known.push_back(name);
  };
  std::ranges::for_each(outputNamesOf(graph), add);
  for (const onnx::NodeProto &node : graph.node())
    std::ranges::for_each(node.output(), add);
  std::ranges::for_each(graph.input(), add, &onnx::ValueInfoProto::name);
  std::ranges::for_each(graph.initializer(), add, &onnx::TensorProto::name);
  for (const std::string &name : options.outputs)
    if (name.empty() || !seen.contains(name))
      throw unknownName("value", name, known);
  return options.outputs;
}

class Translator {
public:
  Translator(Model &model, Graph &graph, WeightRecorder &weights, const ImportOptions &options)
      : model(model), graph(graph), weights(weights), options(options), functions(model) {}

  NamedArrays translateMain() {
    const onnx::GraphProto &main = model.proto().graph();
    std::vector<std::string> names = chooseOutputs(main, options);
    if (names.empty())
      throw Error("the model has no outputs");
    Scope scope{.opsets = Opsets(model.proto().opset_import())};
    Nodes nodes = plan(main.node(), names);

    addInitializers(main, scope);
    std::vector<DeclaredInput> inputs;
    for (const onnx::ValueInfoProto &input : main.input())
      inputs.push_back(readInput(input, scope.initializers.contains(input.name())));
    for (const auto &[name, x] : addInputs(graph, std::move(inputs), options))
      scope.values[name] = x;

    Inputs results = run(nodes, names, scope);
    NamedArrays outputs;
    for (size_t i = 0; i < names.size(); ++i) {
      if (!results[i])
        throw Error("the output '{}' has no value", names[i]);
      outputs.emplace_back(names[i], *results[i]);
    }
    return outputs;
  }

private:
  using Nodes = std::vector<const onnx::NodeProto *>;

  Nodes plan(const NodeList &all, std::span<const std::string> outputs) const {
    Nodes nodes = schedule(all, outputs);
    functions.checkSupported(nodes);
    return nodes;
  }

  Inputs run(const Nodes &nodes, std::span<const std::string> outputs, Scope &scope) {
    if (scope.depth > kDeepestNesting)
      throw Error("functions nest more than {} deep", kDeepestNesting);
    for (const onnx::NodeProto *node : nodes)
      translateNode(*node, scope);
    Inputs results;
    for (const std::string &name : outputs)
      results.push_back(lookUp(name, scope));
    return results;
  }

  std::optional<Array> lookUp(const std::string &name, Scope &innermost) {
    if (name.empty())
      return std::nullopt;
    for (Scope *scope = &innermost; scope; scope = scope->outer) {
      if (auto value = scope->values.find(name); value != scope->values.end())
        return value->second;
      if (auto stored = scope->initializers.find(name); stored != scope->initializers.end())
        return scope->values[name] = weights.add(*stored->second);
    }
    throw Error("nothing in the model defines the value '{}'", name);
  }

  void translateNode(const onnx::NodeProto &node, Scope &scope) {
    std::string label = scope.label.empty() ? labelOf(node) : scope.label;
    graph.setLocation(label);
    Inputs inputs;
    for (const std::string &name : node.input())
      inputs.push_back(lookUp(name, scope));
    try {
      Inputs outputs = apply(node, label, inputs, scope);
      if (!outputs.empty() && outputs[0] && node.output_size() > 0 && scope.label.empty())
        nameValue(*outputs[0], node.output(0));
      for (int i = 0; i < node.output_size(); ++i) {
        if (i < std::ssize(outputs))
          scope.values[node.output(i)] = outputs[i];
        else if (!node.output(i).empty())
          throw Error("output {} is not supported", i);
      }
    } catch (const DependsOnInput &dependence) {
      throw NeedsConstant(dependence.input, fmt::format("node '{}' ({})", label, node.op_type()));
    } catch (const NeedsConstant &) {
      throw;
    } catch (const NodeError &) {
      throw;
    } catch (const Error &error) {
      throw NodeError("{}: {}", describe(label, node, inputs), error.what());
    }
  }

  Inputs apply(const onnx::NodeProto &node, const std::string &label, const Inputs &inputs,
               Scope &scope) {
    Attributes attributes = attributesOf(node, scope);
    int64_t opset = scope.opsets.versionFor(node);
    bool isLocal = functions.findLocal(node) != nullptr;
    if (!isLocal && domainOf(node).empty()) {
      if (node.op_type() == "If")
        return translateIf(inputs, attributes, scope);
      if (const onnx::TensorProto *constant = constantOf(node))
        return {weights.add(*constant)};
      if (const Converter *convert = findConverter(node.op_type())) {
        Node view(graph, model, opset, inputs, attributes, node.output_size());
        Arrays outputs = (*convert)(view);
        return {outputs.begin(), outputs.end()};
      }
    }
    Call call = functions.expand(node, opset, inputs, attributes);
    Scope inner{.opsets = Opsets(call.body.opset_import(), scope.opsets),
                .callerAttributes = call.attributes,
                .label = isLocal ? "" : label,
                .depth = scope.depth + 1};
    return runFunction(call.body, node, inputs, inner);
  }

  Inputs runFunction(const onnx::FunctionProto &body, const onnx::NodeProto &caller, Inputs inputs,
                     Scope &scope) {
    if (std::ssize(inputs) > body.input_size())
      throw Error("input {} is not supported", body.input_size());
    inputs.resize(body.input_size());
    for (int i = 0; i < body.input_size(); ++i)
      scope.values[body.input(i)] = inputs[i];
    std::vector<std::string> outputs;
    for (int i = 0; i < std::min(body.output_size(), caller.output_size()); ++i)
      outputs.push_back(caller.output(i).empty() ? "" : body.output(i));
    return run(plan(body.node(), outputs), outputs, scope);
  }

  Inputs translateIf(const Inputs &inputs, const Attributes &attributes, Scope &scope) {
    if (inputs.size() != 1 || !inputs[0])
      throw Error("one condition is needed");
    bool holds = false;
    try {
      holds = toInt(*inputs[0]) != 0;
    } catch (const Error &) {
      if (std::optional<Arrays> results = traceBothBranches(*inputs[0], attributes, scope))
        return {results->begin(), results->end()};
      throw; // Says how to decide the condition, which leaves only one branch.
    }
    return takeBranch(holds, attributes, scope);
  }

  /// Nothing, unless both branches translate and give the same types.
  std::optional<Arrays> traceBothBranches(Array condition, const Attributes &attributes,
                                          Scope &scope) {
    auto branch = [&](bool holds, const Arrays &) {
      Arrays results;
      for (const std::optional<Array> &result : takeBranch(holds, attributes, scope))
        results.push_back(result ? *result : throw Error("an output has no value"));
      return results;
    };
    try {
      return array::cond(condition, std::bind_front(branch, true), std::bind_front(branch, false));
    } catch (const Error &) {
      return std::nullopt;
    }
  }

  Inputs takeBranch(bool holds, const Attributes &attributes, Scope &scope) {
    const char *name = holds ? "then_branch" : "else_branch";
    if (!attributes.contains(name))
      throw Error("the attribute '{}' is missing", name);
    const onnx::GraphProto &branch = attributes.at(name)->g();
    Scope inner{scope.opsets, scope.callerAttributes, &scope, scope.label, scope.depth + 1};
    addInitializers(branch, inner);
    std::vector<std::string> outputs = outputNamesOf(branch);
    return run(plan(branch.node(), outputs), outputs, inner);
  }

  Model &model;
  Graph &graph;
  WeightRecorder &weights;
  const ImportOptions &options;
  Functions functions;
};

} // namespace

NamedArrays translate(Model &model, Graph &graph, WeightRecorder &weights,
                      const ImportOptions &options) {
  return Translator(model, graph, weights, options).translateMain();
}

} // namespace plait::importer
