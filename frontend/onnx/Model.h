// An ONNX file, with the files that hold its weights.
#pragma once

#include "support/Tensor.h"

#include <filesystem>
#include <map>
#include <optional>

namespace onnx {
class FunctionProto;
class ModelProto;
class TensorProto;
} // namespace onnx

namespace llvm {
class MemoryBuffer;
} // namespace llvm

namespace plait::importer {

class Model {
public:
  /// Throws Error unless `file` holds a model, as protobuf or, if it is an `.onnxtxt`, as text.
  /// `contents` are as in ImportOptions.
  explicit Model(const std::filesystem::path &file, std::optional<std::string_view> contents = {});

  const onnx::ModelProto &proto() const;

  /// An empty function that lives as long as `proto`.
  onnx::FunctionProto &newFunction();

  /// The elements of a tensor of this model or of one of its functions. Raw ones are not copied,
  /// unless they are narrower than a byte and so get one each.
  Tensor tensor(const onnx::TensorProto &proto);

private:
  struct Messages;

  Tensor externalTensor(const onnx::TensorProto &proto, DType dtype, std::vector<int64_t> sizes);
  std::shared_ptr<llvm::MemoryBuffer> weightsFile(const std::string &location);

  std::filesystem::path file;
  std::shared_ptr<Messages> messages;
  std::map<std::string, std::shared_ptr<llvm::MemoryBuffer>> weightsFiles;
};

} // namespace plait::importer
