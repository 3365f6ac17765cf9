// What an ONNX file says about itself.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <variant>
#include <vector>

namespace plait {

struct OnnxMetadata {
  /// An input or output as it is declared.
  struct Port {
    std::string name;
    std::string type; ///< Such as "tensor(float)".
    /// Each size is unknown, a number or a name. Absent if even the rank is unknown.
    std::optional<std::vector<std::variant<std::monostate, int64_t, std::string>>> shape;
  };

  std::vector<Port> inputs, outputs;
  /// The inputs that have an initializer as their default. They are not among `inputs`.
  std::vector<Port> overridable;
  std::string producerName, domain, description, graphName, graphDescription;
  int64_t version = 0;
  std::map<std::string, std::string> custom;
};

/// `contents` are as in ImportOptions. Throws Error unless it is a model.
OnnxMetadata readOnnxMetadata(const std::filesystem::path &file,
                              std::optional<std::string_view> contents);

} // namespace plait
