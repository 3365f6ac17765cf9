// Each command is a file, which tools/cli/Cli.cpp lists.
#pragma once

#include "tools/cli/Cli.h"
#include "tools/cli/Options.h"

namespace plait {

/// Its constructor declares its options, and `run` finds them filled in.
class Command {
public:
  virtual ~Command() = default;
  /// Throws UsageError for bad usage, and any other exception for bad input.
  virtual void run() = 0;
};

struct CommandInfo {
  const char *name, *help;
  const char *examples; ///< Each begins with a line break.
  std::unique_ptr<Command> (*create)(const Options &, const CliHooks &);
};

template <typename Kind>
std::unique_ptr<Command> createCommand(const Options &options, const CliHooks &hooks) {
  return std::make_unique<Kind>(options, hooks);
}

extern const CommandInfo kBenchCommand;
extern const CommandInfo kCompileCommand;
extern const CommandInfo kExplainCommand;
extern const CommandInfo kExportWeightsCommand;
extern const CommandInfo kInspectCommand;
extern const CommandInfo kRunCommand;
extern const CommandInfo kVerifyCommand;
extern const CommandInfo kViewCommand;

} // namespace plait
