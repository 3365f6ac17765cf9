#include "frontend/onnx/Translator.h"

#include "frontend/array/Notes.h"
#include "frontend/array/Ops.h"
#include "frontend/array/Random.h"
#include "frontend/array/State.h"
#include "frontend/array/Tracing.h"
#include "frontend/onnx/Converters.h"
#include "frontend/onnx/CustomOp.h"
#include "frontend/onnx/Functions.h"
#include "frontend/onnx/Outline.h"

#include "llvm/Support/xxhash.h"

#include <bit>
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
  /// What sets this tracing of the nodes apart from others, for random numbers: the outputs of the
  /// nodes that led here, and the counters of the loops around.
  std::string path = {};
  Arrays steps = {};
  const NodeList *nodes = nullptr;
  std::unordered_map<std::string, Datum> values = {};
  /// Exporters repeat NonZero for each use of a mask, and each would have a size of its own.
  std::unordered_map<std::string, Data> nonzeros = {};
  /// These become values when they are first read.
  std::unordered_map<std::string, const onnx::TensorProto *> initializers = {};
};

/// An Error that already names its node.
struct NodeError : Error {
  using Error::Error;

  bool dependsOnSize = false;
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
    throw Error("the input '{}' is not a tensor, and a signature can have nothing else",
                proto.name());
  const onnx::TypeProto::Tensor &type = proto.type().tensor_type();
  DeclaredInput input{proto.name(), toElementType(type.elem_type()), std::nullopt, hasDefault};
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
std::string describe(const std::string &label, const onnx::NodeProto &node, const Data &inputs) {
  constexpr size_t kMostShown = 4;
  std::vector<std::string> types;
  for (const Datum &input : inputs)
    if (input && types.size() <= kMostShown)
      types.push_back(types.size() < kMostShown ? format_as(input) : "...");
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

/// Asks for what would make more sizes numbers: the shapes of the inputs, or else the value of one
/// that may hold sizes. Returns if there is no such thing.
void askForSizes(const NodeError &error, const std::vector<DeclaredInput> &inputs, const Data &data,
                 const ImportOptions &options) {
  constexpr int64_t kLongestList = 16;
  if (std::ranges::any_of(data, [](const Datum &x) { return !x.codes().count().constant(); }))
    throw NeedsShapes("{}; fix the sizes of the inputs with --dim or --shape", error.what());
  for (size_t i = 0; i < inputs.size(); ++i)
    if (Array x = data[i].codes(); !options.constants.contains(inputs[i].name) && x.rank() < 2 &&
                                   !isFloat(x.dtype()) && provablyAtMost(x.count(), kLongestList))
      throw NeedsConstant(inputs[i].name, fmt::format("{}, so it", error.what()));
}

class Translator {
public:
  Translator(const Context &context, WeightRecorder &weights)
      : context(context), weights(weights), functions(context) {}

  NamedArrays translateMain(const std::vector<DeclaredInput> &inputs) {
    const onnx::GraphProto &main = context.model.proto().graph();
    std::vector<std::string> names = chooseOutputs(main, context.options);
    if (names.empty())
      throw Error("the model has no outputs");
    Scope scope{.opsets = Opsets(context.model.proto().opset_import())};
    addInitializers(main, scope);
    functions.checkSupported(schedule(main.node(), names));
    Data given = addInputs(context.graph, inputs, context.options), results;
    for (size_t i = 0; i < inputs.size(); ++i)
      scope.values[inputs[i].name] = given[i];
    try {
      results = run(main.node(), names, scope);
    } catch (const NodeError &error) {
      if (error.dependsOnSize)
        askForSizes(error, inputs, given, context.options);
      throw;
    }
    NamedArrays outputs;
    for (size_t i = 0; i < names.size(); ++i) {
      if (results[i].kind != Datum::Kind::Tensor || results[i].isPresent)
        throw Error("the output '{}' is not a tensor, and a signature can have nothing else",
                    names[i]);
      outputs.emplace_back(names[i], results[i].codes());
    }
    return outputs;
  }

private:
  /// A node in its scope.
  struct Place : Site {
    Place(Translator &translator, const onnx::NodeProto &node, Scope &scope)
        : translator(translator), node(node), scope(scope) {}

    Scope nested() const {
      return {scope.opsets, scope.callerAttributes, &scope, scope.label, scope.depth + 1, path(),
              scope.steps};
    }
    std::string path() const {
      return fmt::format("{}/{}", scope.path, fmt::join(node.output(), ","));
    }

    Data call(const onnx::GraphProto &body, const Data &arguments,
              std::optional<Array> step) override {
      if (std::ssize(arguments) > body.input_size())
        throw Error("its graph has {} inputs, not {}", body.input_size(), arguments.size());
      Scope inner = nested();
      if (step)
        inner.steps.push_back(*step);
      addInitializers(body, inner);
      for (int i = 0; i < std::ssize(arguments); ++i)
        inner.values[body.input(i).name()] = arguments[i];
      return resumed(translator.run(body.node(), outputNamesOf(body), inner));
    }

    Datum recompute(const std::string &output, const Strings &names, const Data &data) override {
      Scope inner = nested();
      inner.path = scope.path;
      for (size_t i = 0; i < names.size(); ++i)
        inner.values[names[i]] = data.at(i);
      return resumed(translator.run(*scope.nodes, {&output, 1}, inner, names))[0];
    }

    Array randomKey(std::optional<double> seed) override {
      uint64_t stream = seed ? std::bit_cast<uint64_t>(*seed) : llvm::xxh3_64bits(path());
      Array key = foldKey(runNumber(translator.context.graph), static_cast<int64_t>(stream >> 2));
      if (uint32_t series = translator.context.options.randomSeries)
        key = foldKey(key, series);
      for (Array step : scope.steps)
        key = foldKey(key + astype(step, DType::U64), 0);
      return key;
    }

    Data resumed(Data results) const {
      translator.context.graph.setLocation(label());
      return results;
    }
    std::string label() const { return scope.label.empty() ? labelOf(node) : scope.label; }

    Translator &translator;
    const onnx::NodeProto &node;
    Scope &scope;
  };

  /// `given` names the values that `scope` has already, though nodes compute them.
  Data run(const NodeList &all, std::span<const std::string> outputs, Scope &scope,
           const Strings &given = {}) {
    if (scope.depth > kDeepestNesting)
      throw Error("functions nest more than {} deep", kDeepestNesting);
    std::vector<const onnx::NodeProto *> nodes = schedule(all, outputs);
    if (scope.depth > 0)
      functions.checkSupported(nodes);
    scope.nodes = &all;
    for (const onnx::NodeProto *node : nodes)
      translateNode({*this, *node, scope}, given);
    Data results;
    for (const std::string &name : outputs)
      results.push_back(lookUp(name, scope));
    return results;
  }

  Datum lookUp(const std::string &name, Scope &innermost) {
    if (name.empty())
      return {};
    for (Scope *scope = &innermost; scope; scope = scope->outer) {
      if (auto value = scope->values.find(name); value != scope->values.end())
        return value->second;
      if (auto stored = scope->initializers.find(name); stored != scope->initializers.end())
        return weights.add(*stored->second);
    }
    throw Error("nothing in the model defines the value '{}'", name);
  }

  void translateNode(Place place, const Strings &given) {
    const onnx::NodeProto &node = place.node;
    std::string label = place.label();
    context.graph.setLocation(label);
    Data inputs;
    for (const std::string &name : node.input())
      inputs.push_back(lookUp(name, place.scope));
    try {
      Data outputs = apply(place, inputs);
      if (!outputs.empty() && outputs[0].kind == Datum::Kind::Tensor && node.output_size() > 0 &&
          place.scope.label.empty())
        nameValue(outputs[0].codes(), node.output(0));
      for (int i = 0; i < node.output_size(); ++i) {
        if (i >= std::ssize(outputs) && !node.output(i).empty())
          throw Error("output {} is not supported", i);
        if (i < std::ssize(outputs) && !std::ranges::count(given, node.output(i)))
          place.scope.values[node.output(i)] = outputs[i];
      }
    } catch (const DependsOnInput &dependence) {
      throw NeedsConstant(dependence.input, fmt::format("node '{}' ({})", label, node.op_type()));
    } catch (const NeedsConstant &) {
      throw;
    } catch (const NodeError &) {
      throw;
    } catch (const Error &error) {
      NodeError located("{}: {}", describe(label, node, inputs), error.what());
      located.dependsOnSize = dynamic_cast<const DependsOnSize *>(&error) != nullptr;
      throw NodeError(located);
    }
  }

  Data apply(Place &place, const Data &inputs) {
    const onnx::NodeProto &node = place.node;
    Scope &scope = place.scope;
    Attributes attributes = attributesOf(node, scope);
    int64_t opset = scope.opsets.versionFor(node);
    std::string op = qualifiedOp(node);
    Node view(context, place, opset, inputs, attributes, node.output_size());
    if (auto custom = context.options.customOps.find(op); custom != context.options.customOps.end())
      return callCustom(custom->second, view);
    bool isLocal = functions.findLocal(node) != nullptr;
    if (const onnx::TensorProto *constant = isLocal ? nullptr : constantOf(node))
      return {weights.add(*constant)};
    if (const Converter *convert = isLocal ? nullptr : findConverter(op)) {
      if (op != "NonZero" || node.input_size() != 1)
        return (*convert)(view);
      Data &earlier = scope.nonzeros[node.input(0)];
      return earlier.empty() ? earlier = (*convert)(view) : earlier;
    }
    Call call = functions.expand(node, opset, inputs, attributes);
    Scope inner{.opsets = Opsets(call.body.opset_import(), scope.opsets),
                .callerAttributes = call.attributes,
                .label = isLocal ? "" : place.label(),
                .depth = scope.depth + 1,
                .path = place.path(),
                .steps = scope.steps};
    return runFunction(call.body, node, inputs, inner);
  }

  static Data callCustom(const CustomOp &function, Node &node) {
    Arrays outputs = function(node.describe());
    if (std::ssize(outputs) < node.outputCount)
      throw Error("its function returns {} arrays, and it has {} outputs", outputs.size(),
                  node.outputCount);
    return {outputs.begin(), outputs.end()};
  }

  Data runFunction(const onnx::FunctionProto &body, const onnx::NodeProto &caller, Data inputs,
                   Scope &scope) {
    if (std::ssize(inputs) > body.input_size())
      throw Error("input {} is not supported", body.input_size());
    inputs.resize(body.input_size());
    for (int i = 0; i < body.input_size(); ++i)
      scope.values[body.input(i)] = inputs[i];
    std::vector<std::string> outputs;
    for (int i = 0; i < std::min(body.output_size(), caller.output_size()); ++i)
      outputs.push_back(caller.output(i).empty() ? "" : body.output(i));
    return run(body.node(), outputs, scope);
  }

  Context context;
  WeightRecorder &weights;
  Functions functions;
};

std::vector<DeclaredInput> readInputs(const onnx::GraphProto &graph) {
  std::set<std::string_view> initialized;
  for (const onnx::TensorProto &initializer : graph.initializer())
    initialized.insert(initializer.name());
  std::vector<DeclaredInput> inputs;
  for (const onnx::ValueInfoProto &input : graph.input())
    inputs.push_back(readInput(input, initialized.contains(input.name())));
  return inputs;
}

} // namespace

NamedArrays translate(Model &model, Graph &graph, WeightRecorder &weights,
                      const ImportOptions &options) {
  std::vector<DeclaredInput> inputs = chooseInputs(readInputs(model.proto().graph()), options);
  separateSizes(inputs, options, [&](const std::vector<DeclaredInput> &apart) {
    Graph trial;
    WeightRecorder trialWeights(model, trial, false);
    ImportOptions open = options;
    for (const DeclaredInput &input : apart)
      if (input.sizes)
        open.shapes.erase(input.name);
    Translator({trial, model, open}, trialWeights).translateMain(apart);
    return requirementsOf(trial);
  });
  checkNames(inputs, options);
  return Translator({graph, model, options}, weights).translateMain(inputs);
}

} // namespace plait::importer
