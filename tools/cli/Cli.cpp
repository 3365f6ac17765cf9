#include "tools/cli/Cli.h"

#include "ir/Excerpt.h"
#include "runtime/Files.h"
#include "tools/cli/Command.h"
#include "tools/cli/Opt.h"

#include <csignal>

namespace plait {
namespace {

constexpr const CommandInfo *kCommands[] = {
    &kCompileCommand, &kRunCommand,           &kBenchCommand,   &kInspectCommand,
    &kVerifyCommand,  &kExportWeightsCommand, &kExplainCommand, &kViewCommand,
};

void cleanUpOnSignals() {
  auto cleanUpAndDie = [](int number) {
    removeUnfinishedFile();
    std::signal(number, SIG_DFL);
    std::raise(number);
  };
  for (int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT})
    if (std::signal(number, cleanUpAndDie) == SIG_IGN) // As under nohup.
      std::signal(number, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN); // A limit on file sizes becomes an ordinary error.
}

void dispatch(int argc, char **argv, const CliHooks &hooks) {
  Parser parser("plait", "Compiles deep-learning models to native CPU or GPU code, and runs them.");
  std::map<std::string, std::unique_ptr<Command>> commands;
  for (const CommandInfo *info : kCommands)
    commands[info->name] =
        info->create(parser.addCommand(info->name, info->help, info->examples), hooks);
  parser.addCommand("opt", "Run passes on IR text, as plait-opt does",
                    "\n  plait opt --simplify --cse dump/00-import.mlir");
  std::string chosen = parser.parse(argc, argv);
  cleanUpOnSignals();
  if (commands.contains(chosen))
    commands[chosen]->run();
}

} // namespace

int runCli(int argc, char **argv, const CliHooks &hooks) {
  if (argc > 1 && std::string_view(argv[1]) == "opt") // Its options are MLIR's.
    return runOpt(argc - 1, argv + 1, hooks.pipeline);
  try {
    dispatch(argc, argv, hooks);
    return 0;
  } catch (const UsageError &error) {
    fmt::println(stderr, "plait: {}\nRun with --help for usage.", error.what());
    return 2;
  } catch (const std::bad_alloc &) {
    fmt::println(stderr, "plait: there is not enough memory");
  } catch (const std::exception &error) {
    printHighlighted(stderr, fmt::format("plait: {}", error.what()));
  }
  return 1;
}

} // namespace plait
