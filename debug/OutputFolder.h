#pragma once

#include "ir/Program.h"

#include <mutex>
#include <set>

namespace plait {

/// A folder that holds the files of one run, and perhaps some of the user's. A hidden list says
/// which files Plait wrote and what was in them, and no others are ever removed or replaced.
class OutputFolder {
public:
  /// Removes the files of the last run. Throws Error, and removes none, if one of them has been
  /// edited or is what `program` was read from.
  OutputFolder(std::filesystem::path folder, const Program &program);

  /// Throws Error if the user has a file of that name. Threads may call these at once.
  void write(const std::string &name, std::string_view text);
  void write(const std::string &name, const Parameters &tensors);

  /// Writes the parameters that `program` names, and returns the name of the file. That name stands
  /// for their elements, so that no text is ever read with the weights of another.
  std::optional<std::string> writeWeights(const Program &program);

private:
  void add(const std::string &name, llvm::function_ref<void(const std::filesystem::path &)> create);
  void list(const std::string &name);

  std::filesystem::path folder;
  std::mutex mutex;
  std::set<std::string> written;
};

} // namespace plait
