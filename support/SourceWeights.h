// The tensors that a model came with, before any was packed or folded. docs/deployment.md has the
// rules for replacing them.
#pragma once

#include "support/DType.h"
#include "support/Export.h"

#include <string>
#include <vector>

namespace PLAIT_PUBLIC plait {

struct SourceWeight {
  enum class Role : uint8_t {
    Replaceable, ///< The parameter whose key is `name`. The compiler has not read its elements.
    Fixed,       ///< The code is right only for these elements.
    Structural,  ///< Fixed, and part of the graph, as a shape is. A checkpoint need not have it.
    Unused,      ///< No output depends on it. A checkpoint need not have it.
  };

  /// Whether every set of weights must have it.
  bool isListed() const { return role == Role::Replaceable || role == Role::Fixed; }
  bool isBuiltIn() const { return role == Role::Fixed || role == Role::Structural; }

  std::string name;
  DType dtype = DType::F32;
  std::vector<int64_t> sizes;
  Role role = Role::Replaceable;
  std::string elements; ///< The bytes of one that is built in.
  /// Where an ONNX graph reads it, by numbers that do not depend on any name.
  std::vector<int64_t> uses;
};

struct SourceWeights {
  std::vector<SourceWeight> all;
  /// Stands for an ONNX graph apart from its inner names and its tensors' elements. Empty for a
  /// model from elsewhere.
  std::string graphDigest;
};

} // namespace PLAIT_PUBLIC plait
