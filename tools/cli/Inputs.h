// The options that name arrays, and those of commands that run a model.
#pragma once

#include "runtime/Binding.h"
#include "tools/cli/Options.h"

#include <optional>

namespace plait {

/// An option that names `.npz` or `.safetensors` files, or `.npy` files with the names of their
/// arrays.
class ArrayFiles {
public:
  void declare(const Options &options, const std::string &name, const std::string &help);
  bool empty() const { return files.empty(); }
  NamedTensors read() const;

private:
  std::vector<std::pair<std::optional<std::string>, std::filesystem::path>> files;
};

/// `--input` and `--threads`.
struct InputArguments {
  explicit InputArguments(const Options &options);

  ArrayFiles arrays;
  int threads;
};

} // namespace plait
