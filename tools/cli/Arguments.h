// The command line, parsed and checked as far as that is possible without reading a file.
#pragma once

#include "support/Target.h"

#include <filesystem>
#include <map>
#include <optional>
#include <variant>
#include <vector>

namespace plait {

enum class Command : uint8_t { Compile, Run, Bench, Inspect };

/// A `.npy` file with the name of its array, or a `.npz` file with none.
struct ArrayFile {
  std::optional<std::string> name;
  std::filesystem::path path;
};

struct Arguments {
  Command command = Command::Compile;
  std::filesystem::path model, output;

  /// The name of one of the options in the next paragraph that was given, if any was.
  std::string compileOption;

  std::map<std::string, std::pair<int64_t, int64_t>> dims; ///< The lowest and highest size.
  std::map<std::string, std::vector<int64_t>> shapes;
  std::vector<ArrayFile> constants;
  std::vector<std::string> outputs;
  std::optional<DType> ioPrecision;
  Device device = Device::Cpu;
  DType precision = DType::F32;
  std::optional<Target> cpu;
  std::optional<int> computeCapability;
  std::filesystem::path dumpDirectory;
  bool noCache = false;

  std::vector<ArrayFile> inputs;
  std::optional<int> threads;

  bool reference = false;
  std::filesystem::path expected;
  double tolerance = 1e-4;

  bool json = false;
  double seconds = 2;
  std::optional<int> runs;
};

/// The arguments, or the exit status after it has printed help or a usage error.
std::variant<Arguments, int> parseArguments(int argc, const char *const *argv);

/// Prints the message and returns the exit status.
int reportBadUsage(std::string_view message);

} // namespace plait
