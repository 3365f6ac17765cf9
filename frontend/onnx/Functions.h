// Ops that are defined by a graph of other ops: a model's own functions, and ONNX's.
#pragma once

#include "frontend/onnx/Node.h"
#include "frontend/onnx/Schedule.h"

namespace plait::importer {

/// The version of each domain that nodes are read under.
class Opsets {
public:
  Opsets() = default;
  Opsets(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto> &imports,
         Opsets inherited = {});

  /// Throws Error if the node's domain is not imported.
  int64_t versionFor(const onnx::NodeProto &node) const;

private:
  std::map<std::string, int64_t> versions;
};

/// The node's domain, which is empty for the standard one.
std::string domainOf(const onnx::NodeProto &node);

/// The node's op, after its domain and a dot unless that is the standard one.
std::string qualifiedOp(const onnx::NodeProto &node);

/// A function, with the attributes of one call and the defaults of the others.
struct Call {
  const onnx::FunctionProto &body;
  Attributes attributes;
};

class Functions {
public:
  explicit Functions(const Context &context);

  const onnx::FunctionProto *findLocal(const onnx::NodeProto &node) const;

  /// The body of `node`, which has no converter. Throws Error if there is none.
  Call expand(const onnx::NodeProto &node, int64_t opset, const Data &inputs,
              Attributes attributes) const;

  /// Throws one Error that lists every op among `nodes`, and in the functions that they call,
  /// that has neither a converter nor a body.
  void checkSupported(std::span<const onnx::NodeProto *const> nodes) const;

private:
  Model &model;
  const ImportOptions &options;
  std::map<std::array<std::string, 3>, const onnx::FunctionProto *> local;
};

} // namespace plait::importer
