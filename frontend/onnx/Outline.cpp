#include "frontend/onnx/Outline.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/MD5.h"

#include <fmt/format.h>
#include <map>
#include <queue>
#include <set>
#include <unordered_map>

namespace plait::importer {
namespace {

bool isStandard(const onnx::NodeProto &node) {
  return node.domain().empty() || node.domain() == "ai.onnx";
}

bool isLayer(std::string_view op) {
  return op.ends_with("Normalization") ||
         llvm::is_contained({"Conv", "ConvTranspose", "Gemm", "MatMul", "PRelu", "QuantizeLinear",
                             "DequantizeLinear", "MatMulNBits", "GRU", "LSTM", "RNN"},
                            op);
}

struct Scope;

/// Where a value comes from: a stored tensor, a node, or else an input of the graph.
struct Definition {
  const Scope *scope;
  int position; ///< Among the outputs of the node, or the inputs.
  const onnx::NodeProto *node = nullptr;
  StoredTensor *tensor = nullptr;
};

struct Scope {
  const Definition *find(std::string_view name) const {
    for (const Scope *scope = this; scope; scope = scope->outer)
      if (auto found = scope->values.find(name); found != scope->values.end())
        return &found->second;
    return nullptr;
  }

  const Scope *outer;
  std::unordered_map<std::string_view, Definition> values = {};
};

/// Walks from the outputs, breadth first, and numbers the nodes as it meets them.
class Outliner {
public:
  Outline run(const onnx::ModelProto &model) {
    define(model.graph(), nullptr);
    std::map<std::string, int64_t> opsets;
    for (const onnx::OperatorSetIdProto &opset : model.opset_import())
      opsets[opset.domain() == "ai.onnx" ? "" : opset.domain()] = opset.version();
    for (const auto &[domain, version] : opsets)
      note("opset {:?} {}", domain, version);
    for (const onnx::FunctionProto &function : model.functions())
      note("function {:?}", function.SerializeAsString());
    noteOutputs(model.graph());
    for (; !pending.empty(); pending.pop())
      noteNode(*pending.front()->node, *pending.front()->scope);
    outline.digest = hash.final().digest().str();
    return std::move(outline);
  }

private:
  template <typename... Args> void note(fmt::format_string<Args...> format, Args &&...args) {
    hash.update(fmt::format(format, std::forward<Args>(args)...) + '\n');
  }

  StoredTensor *store(const std::string &name, const onnx::TensorProto &proto, bool isInitializer) {
    std::string unique = name;
    for (size_t n = names.size(); !names.insert(unique).second; ++n)
      unique = fmt::format("{}.{}", name, n);
    return &outline.tensors.emplace_back(unique, &proto, isInitializer);
  }

  void define(const onnx::GraphProto &graph, const Scope *outer) {
    Scope &scope = scopes.try_emplace(&graph, outer).first->second;
    for (const onnx::TensorProto &proto : graph.initializer())
      scope.values[proto.name()] = {&scope, 0, nullptr, store(proto.name(), proto, true)};
    int inputs = 0;
    for (const onnx::ValueInfoProto &input : graph.input())
      inputs += scope.values.try_emplace(input.name(), &scope, inputs).second;
    if (!outer)
      namesInputs = inputs > 1;
    for (const onnx::NodeProto &node : graph.node()) {
      const onnx::TensorProto *constant = constantOf(node);
      for (int i = 0; i < node.output_size(); ++i)
        scope.values[node.output(i)] = {
            &scope, i, &node, constant ? store(node.output(i), *constant, false) : nullptr};
      for (const onnx::AttributeProto &attribute : node.attribute())
        if (attribute.has_g())
          define(attribute.g(), &scope);
    }
  }

  /// An exporter that merges equal weights leaves an Identity in the place of each.
  static const Definition *resolve(const std::string &name, const Scope &scope) {
    const Definition *value = name.empty() ? nullptr : scope.find(name);
    const onnx::NodeProto *node = value ? value->node : nullptr;
    if (node && isStandard(*node) && node->op_type() == "Identity" && node->input_size() == 1)
      if (const Definition *operand = value->scope->find(node->input(0));
          operand && operand->tensor)
        return operand;
    return value;
  }

  void noteValue(const std::string &name, const Scope &scope, bool feedsLayer) {
    const Definition *value = resolve(name, scope);
    if (!value) {
      note("absent {:?}", name);
    } else if (value->tensor) {
      value->tensor->uses.push_back(useCount++);
      value->tensor->feedsLayer |= feedsLayer;
      note("stored");
    } else if (value->node) {
      auto [entry, isNew] = numbers.try_emplace(value->node, numbers.size());
      if (isNew)
        pending.push(value);
      note("result {} {}", entry->second, value->position);
    } else if (value->scope->outer) {
      note("argument {:?}", name);
    } else {
      note("input {:?}", namesInputs ? name : "");
    }
  }

  /// Callers tell inputs and outputs apart by name, so names count where there are several.
  void noteOutputs(const onnx::GraphProto &graph) {
    const Scope &scope = scopes.at(&graph);
    for (const onnx::ValueInfoProto &output : graph.output()) {
      note("output {:?}", !scope.outer && graph.output_size() > 1 ? output.name() : "");
      noteValue(output.name(), scope, false);
    }
  }

  void noteAttribute(const onnx::AttributeProto &attribute) {
    if (attribute.has_g()) {
      note("graph {:?}", attribute.name());
      return noteOutputs(attribute.g());
    }
    onnx::AttributeProto plain = attribute;
    plain.clear_doc_string();
    if (plain.has_t())
      plain.mutable_t()->clear_name();
    note("attribute {:?}", plain.SerializeAsString());
  }

  static bool addsBias(const onnx::NodeProto &node, const Scope &scope) {
    return node.op_type() == "Add" && llvm::any_of(node.input(), [&](const std::string &name) {
             const Definition *value = scope.find(name);
             return value && value->node && value->node->op_type() == "MatMul";
           });
  }

  void noteNode(const onnx::NodeProto &node, const Scope &scope) {
    note("node {:?} {:?} {:?} {}", isStandard(node) ? "" : node.domain(), node.op_type(),
         node.overload(), node.output_size());
    bool feedsLayer = isLayer(node.op_type()) || addsBias(node, scope);
    for (const std::string &name : node.input())
      noteValue(name, scope, feedsLayer);
    std::map<std::string_view, const onnx::AttributeProto *> attributes;
    for (const onnx::AttributeProto &attribute : node.attribute())
      attributes[attribute.name()] = &attribute;
    for (const auto &[name, attribute] : attributes)
      noteAttribute(*attribute);
  }

  Outline outline;
  llvm::MD5 hash;
  std::map<const onnx::GraphProto *, Scope> scopes;
  std::set<std::string> names;
  std::unordered_map<const onnx::NodeProto *, size_t> numbers;
  std::queue<const Definition *> pending;
  int64_t useCount = 0;
  bool namesInputs = false;
};

} // namespace

Outline outlineOf(const onnx::ModelProto &model) { return Outliner().run(model); }

const onnx::TensorProto *constantOf(const onnx::NodeProto &node) {
  bool isConstant = isStandard(node) && node.op_type() == "Constant" && node.output_size() == 1 &&
                    node.attribute_size() == 1 && node.attribute(0).name() == "value";
  return isConstant && node.attribute(0).has_t() ? &node.attribute(0).t() : nullptr;
}

} // namespace plait::importer
