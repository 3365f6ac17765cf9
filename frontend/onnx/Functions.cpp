#include "frontend/onnx/Functions.h"

#include "frontend/onnx/Converters.h"
#include "frontend/onnx/Model.h"

#include <fmt/ranges.h>
#include <onnx/defs/schema.h>

namespace plait::importer {
namespace {

std::string canonicalDomain(const std::string &domain) { return domain == "ai.onnx" ? "" : domain; }

/// What libonnx may ask about a call when it writes the body.
class CallSite : public onnx::FunctionBodyBuildContext {
public:
  CallSite(const onnx::NodeProto &node, const Data &inputs, const Attributes &attributes)
      : node(node), attributes(attributes), types(inputs.size()) {
    for (size_t i = 0; i < inputs.size(); ++i)
      if (inputs[i])
        describe(inputs[i], *types[i].mutable_tensor_type());
  }

  const onnx::AttributeProto *getAttribute(const std::string &name) const override {
    return attributes.contains(name) ? attributes.at(name) : nullptr;
  }
  bool hasInput(int i) const override {
    return i < std::ssize(types) && types[i].has_tensor_type();
  }
  bool hasOutput(int i) const override { return i < node.output_size() && !node.output(i).empty(); }
  const onnx::TypeProto *getInputType(int i) const override {
    return hasInput(i) ? &types[i] : nullptr;
  }

private:
  static void describe(const Datum &x, onnx::TypeProto::Tensor &type) {
    type.set_elem_type(toTypeCode(x.type()));
    onnx::TensorShapeProto &shape = *type.mutable_shape();
    for (const Expr &size : x.codes().shape()) {
      if (size.constant())
        shape.add_dim()->set_dim_value(size.constantTerm());
      else
        shape.add_dim()->set_dim_param(size.str());
    }
  }

  const onnx::NodeProto &node;
  const Attributes &attributes;
  std::vector<onnx::TypeProto> types;
};

bool hasBody(const onnx::OpSchema *schema) {
  return schema && (schema->HasFunction() || schema->HasContextDependentFunction());
}

/// libonnx's body for a call, or null if it has none.
const onnx::FunctionProto *standardBody(const onnx::OpSchema &schema, int opset,
                                        const CallSite &site, Model &model) {
  if (!schema.HasContextDependentFunction())
    return schema.GetFunction(opset);
  onnx::FunctionProto &body = model.newFunction();
  try {
    return schema.BuildContextDependentFunction(site, body, opset) ? &body : nullptr;
  } catch (const std::exception &error) {
    throw Error("{}", error.what());
  }
}

std::string listUnsupported(const std::map<std::string, std::vector<std::string>> &nodesByOp) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> entries;
  for (const auto &[op, nodes] : nodesByOp) {
    size_t named = std::min(nodes.size(), kMostNamed);
    entries.push_back(
        fmt::format("{} ('{}'{})", op, fmt::join(std::span(nodes).first(named), "', '"),
                    named < nodes.size() ? fmt::format(" and {} more", nodes.size() - named) : ""));
  }
  return fmt::to_string(fmt::join(entries, ", "));
}

} // namespace

Opsets::Opsets(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto> &imports,
               Opsets inherited)
    : versions(std::move(inherited.versions)) {
  for (const onnx::OperatorSetIdProto &opset : imports)
    versions[canonicalDomain(opset.domain())] = opset.version();
}

int64_t Opsets::versionFor(const onnx::NodeProto &node) const {
  if (auto found = versions.find(domainOf(node)); found != versions.end())
    return found->second;
  if (domainOf(node).empty())
    throw Error("the model imports no opset for the standard domain");
  return 1; // ONNX Runtime's optimizer leaves out the domain of the ops that it adds.
}

std::string domainOf(const onnx::NodeProto &node) { return canonicalDomain(node.domain()); }

std::string qualifiedOp(const onnx::NodeProto &node) {
  return domainOf(node).empty() ? node.op_type() : node.domain() + '.' + node.op_type();
}

Functions::Functions(const Context &context) : model(context.model), options(context.options) {
  for (const onnx::FunctionProto &function : model.proto().functions())
    local[{canonicalDomain(function.domain()), function.name(), function.overload()}] = &function;
}

const onnx::FunctionProto *Functions::findLocal(const onnx::NodeProto &node) const {
  auto found = local.find({domainOf(node), node.op_type(), node.overload()});
  return found == local.end() ? nullptr : found->second;
}

Call Functions::expand(const onnx::NodeProto &node, int64_t opset, const Data &inputs,
                       Attributes attributes) const {
  if (const onnx::FunctionProto *body = findLocal(node)) {
    for (const onnx::AttributeProto &fallback : body->attribute_proto())
      attributes.emplace(fallback.name(), &fallback);
    return {*body, attributes};
  }
  // A newer opset than libonnx's may have changed what the op means.
  const auto &ranges = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  if (auto known = ranges.find(domainOf(node));
      known != ranges.end() && opset > known->second.second)
    throw Error("it is supported only up to opset {}", known->second.second);
  auto version = static_cast<int>(opset);
  const onnx::OpSchema *schema =
      onnx::OpSchemaRegistry::Schema(node.op_type(), version, domainOf(node));
  if (!hasBody(schema))
    throw Error("it is not supported in opset {}", opset);
  for (const auto &[name, attribute] : attributes) {
    auto declared = schema->attributes().find(name);
    if (declared == schema->attributes().end() || declared->second.type != attribute->type())
      throw Error("the attribute '{}' is not supported", name);
  }
  for (const auto &[name, declared] : schema->attributes()) {
    if (declared.default_value.has_type())
      attributes.emplace(name, &declared.default_value);
    else if (declared.required && !attributes.contains(name))
      throw Error("the attribute '{}' is missing", name);
  }
  const onnx::FunctionProto *body =
      standardBody(*schema, version, CallSite(node, inputs, attributes), model);
  if (!body)
    throw Error("it is not supported with these inputs and attributes");
  return {*body, attributes};
}

void Functions::checkSupported(std::span<const onnx::NodeProto *const> nodes) const {
  std::vector<const onnx::NodeProto *> all(nodes.begin(), nodes.end());
  std::set<const onnx::FunctionProto *> called;
  std::map<std::string, std::vector<std::string>> unsupported;
  for (size_t i = 0; i < all.size(); ++i) {
    const onnx::NodeProto &node = *all[i];
    std::string op = qualifiedOp(node);
    if (options.customOps.contains(op))
      continue;
    if (const onnx::FunctionProto *body = findLocal(node)) {
      if (called.insert(body).second)
        for (const onnx::NodeProto &inner : body->node())
          all.push_back(&inner);
    } else if (!findConverter(op) &&
               !hasBody(onnx::OpSchemaRegistry::Schema(node.op_type(), domainOf(node)))) {
      unsupported[op].push_back(labelOf(node));
    }
  }
  if (!unsupported.empty())
    throw Error("unsupported ops: {}", listUnsupported(unsupported));
}

} // namespace plait::importer
