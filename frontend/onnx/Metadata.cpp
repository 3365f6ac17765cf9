#include "frontend/onnx/Metadata.h"

#include "frontend/onnx/Datum.h"
#include "frontend/onnx/Model.h"

#include "llvm/ADT/StringRef.h"

#include <onnx/onnx_pb.h>
#include <set>

namespace plait {
namespace {

OnnxMetadata::Port readPort(const onnx::ValueInfoProto &proto) {
  const onnx::TypeProto::Tensor &type = proto.type().tensor_type();
  OnnxMetadata::Port port{.name = proto.name()};
  if (importer::isSupportedType(type.elem_type()))
    port.type = "tensor(" +
                llvm::StringRef(onnx::TensorProto_DataType_Name(type.elem_type())).lower() + ")";
  if (type.has_shape())
    port.shape.emplace();
  for (const onnx::TensorShapeProto::Dimension &size : type.shape().dim()) {
    auto &slot = port.shape->emplace_back();
    if (size.has_dim_value() && size.dim_value() >= 0)
      slot = size.dim_value();
    else if (!size.dim_param().empty())
      slot = size.dim_param();
  }
  return port;
}

} // namespace

OnnxMetadata readOnnxMetadata(const std::filesystem::path &file,
                              std::optional<std::string_view> contents) {
  importer::Model loaded(file, contents);
  const onnx::ModelProto &model = loaded.proto();
  const onnx::GraphProto &graph = model.graph();
  OnnxMetadata metadata{.producerName = model.producer_name(),
                        .domain = model.domain(),
                        .description = model.doc_string(),
                        .graphName = graph.name(),
                        .graphDescription = graph.doc_string(),
                        .version = model.has_model_version() ? model.model_version() : INT64_MAX};
  for (const onnx::StringStringEntryProto &entry : model.metadata_props())
    metadata.custom[entry.key()] = entry.value();

  std::set<std::string_view> initialized;
  for (const onnx::TensorProto &initializer : graph.initializer())
    initialized.insert(initializer.name());
  constexpr int kFirstWithDefaults = 4; // Before it, every initializer had to be an input.
  for (const onnx::ValueInfoProto &input : graph.input())
    if (!initialized.contains(input.name()))
      metadata.inputs.push_back(readPort(input));
    else if (model.ir_version() >= kFirstWithDefaults)
      metadata.overridable.push_back(readPort(input));
  for (const onnx::ValueInfoProto &output : graph.output())
    metadata.outputs.push_back(readPort(output));
  return metadata;
}

} // namespace plait
