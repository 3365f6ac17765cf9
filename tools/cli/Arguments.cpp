#include "tools/cli/Arguments.h"

#include "support/Error.h"

#include <CLI/CLI.hpp>
#include <charconv>
#include <fmt/format.h>
#include <ranges>

namespace plait {
namespace {

constexpr const char *kCompileGroup = "Compiling";
constexpr const char *kCodeGroup = "Generating code";

constexpr const char *kCompileExamples = R"(
  plait compile model.onnx -o model.plait
  plait compile bert.onnx --dim batch=1 --dim seq=1..512
  plait compile resnet.onnx --target cuda --precision f16)";
constexpr const char *kRunExamples = R"(
  plait run model.plait --input in.npz --output out.npz
  plait run model.onnx --input x=x.npy --reference)";
constexpr const char *kBenchExamples = R"(
  plait bench model.plait --input in.npz --threads 4 --json)";
constexpr const char *kInspectExamples = R"(
  plait inspect model.plait)";

/// The text of an option's value is wrong.
struct Malformed : std::exception {};

std::pair<std::string, std::string> splitAt(const std::string &text, size_t position,
                                            size_t width = 1) {
  if (position == std::string::npos)
    throw Malformed();
  return {text.substr(0, position), text.substr(position + width)};
}

int64_t parseSize(std::string_view text) {
  int64_t size = -1;
  auto [end, error] = std::from_chars(text.begin(), text.end(), size);
  if (error != std::errc() || end != text.end() || size < 0)
    throw Malformed();
  return size;
}

std::pair<int64_t, int64_t> parseRange(const std::string &text) {
  size_t dots = text.find("..");
  auto [low, high] = dots == std::string::npos ? std::pair(text, text) : splitAt(text, dots, 2);
  if (parseSize(low) > parseSize(high))
    throw Malformed();
  return {parseSize(low), parseSize(high)};
}

std::vector<int64_t> parseShape(const std::string &text) {
  std::vector<int64_t> sizes;
  for (auto size : std::views::split(text, 'x'))
    sizes.push_back(parseSize({size.begin(), size.end()}));
  return sizes;
}

ArrayFile parseArrayFile(const std::string &text) {
  if (text.ends_with(".npz") || (text.find('=') == std::string::npos && !text.ends_with(".npy")))
    return {std::nullopt, text};
  auto [name, path] = splitAt(text, text.find('='));
  return {name, path};
}

/// An option that may repeat. `accept` gets each value.
CLI::Option *addRepeated(CLI::App &app, const std::string &name, const std::string &form,
                         const std::string &help,
                         const std::function<void(const std::string &)> &accept) {
  auto acceptAll = [=](const std::vector<std::string> &values) {
    for (const std::string &value : values)
      try {
        accept(value);
      } catch (const Malformed &) {
        throw CLI::ValidationError(name, fmt::format("'{}' is not {}", value, form));
      }
  };
  return app.add_option_function<std::vector<std::string>>(name, acceptAll, help)
      ->option_text(form)
      ->allow_extra_args(false);
}

template <typename Value>
CLI::Option *addAssignments(CLI::App &app, const std::string &name, const std::string &form,
                            const std::string &help, std::map<std::string, Value> &values,
                            Value (*parse)(const std::string &)) {
  return addRepeated(app, name, form, help, [=, &values](const std::string &text) {
    auto [key, value] = splitAt(text, text.rfind('='));
    if (!values.emplace(key, parse(value)).second)
      throw CLI::ValidationError(name, fmt::format("'{}' is given twice", key));
  });
}

CLI::Option *addArrays(CLI::App &app, const std::string &name, const std::string &help,
                       std::vector<ArrayFile> &files) {
  return addRepeated(app, name, "FILE.npz|NAME=FILE.npy", help,
                     [&files](const std::string &text) { files.push_back(parseArrayFile(text)); });
}

template <typename Value, typename Variable>
CLI::Option *addChoice(CLI::App &app, const std::string &name, const std::string &help,
                       Variable &variable, const std::map<std::string, Value> &choices) {
  std::string form;
  for (const std::string &choice : std::views::keys(choices))
    form += (form.empty() ? "" : "|") + choice;
  auto choose = [=, &variable](const std::string &text) {
    if (!choices.contains(text))
      throw CLI::ValidationError(name, fmt::format("'{}' is not one of {}", text, form));
    variable = choices.at(text);
  };
  return app.add_option_function<std::string>(name, choose, help)->option_text(form);
}

void addCpuOption(CLI::App &app, Arguments &arguments) {
  auto parse = [&](const std::string &names) {
    try {
      arguments.cpu = Target::cpu(names);
    } catch (const Error &error) {
      throw CLI::ValidationError("--cpu", error.what());
    }
  };
  app.add_option_function<std::string>(
         "--cpu", parse, "x86-64-v3, x86-64-v4, aarch64, or several of them (default: native)")
      ->option_text("NAME,...");
}

void addCompileOptions(CLI::App &app, Arguments &arguments) {
  const std::map<std::string, DType> precisions{
      {"f32", DType::F32}, {"f16", DType::F16}, {"bf16", DType::BF16}};
  app.option_defaults()->group(kCompileGroup);
  addAssignments(app, "--dim", "NAME=N|NAME=LO..HI", "Fix or limit a named size", arguments.dims,
                 parseRange);
  addAssignments(app, "--shape", "NAME=1x3x224x224", "Fix an input's shape", arguments.shapes,
                 parseShape);
  addArrays(app, "--const", "Fix an input's value", arguments.constants);
  addRepeated(app, "--outputs", "NAME,...", "Return these values of the graph",
              [&](const std::string &name) { arguments.outputs.push_back(name); })
      ->delimiter(',');
  addChoice(app, "--io-precision", "The type of floating-point inputs and outputs",
            arguments.ioPrecision, precisions);

  app.option_defaults()->group(kCodeGroup);
  addChoice<Device>(app, "--target", "The device to run on (default: cpu)", arguments.device,
                    {{"cpu", Device::Cpu}, {"cuda", Device::Cuda}});
  addChoice(app, "--precision", "The operands of matmul and convolution (default: f32)",
            arguments.precision, precisions);
  addCpuOption(app, arguments);
  addChoice<int>(app, "--arch", "The oldest GPU to run on (default: sm_80)",
                 arguments.computeCapability, {{"sm_80", 80}, {"sm_90", 90}});
  app.add_option("--dump-ir", arguments.dumpDirectory, "Write the IR after each pass, and the code")
      ->option_text("DIR");
  app.add_flag("--no-cache", arguments.noCache, "Neither use nor fill the cache of compiled code")
      ->option_text(" ");
  app.option_defaults()->group("OPTIONS");
}

CLI::App &addCommand(CLI::App &app, Arguments &arguments, Command command, const char *name,
                     const char *help, const char *examples) {
  CLI::App &added = *app.add_subcommand(name, help)->footer(std::string("Examples:") + examples);
  added.preparse_callback([&arguments, command](size_t) { arguments.command = command; });
  added
      .add_option("MODEL", arguments.model,
                  command == Command::Compile ? ".onnx, .onnxtxt or .mlir"
                                              : "A compiled file, or .onnx, .onnxtxt or .mlir")
      ->required()
      ->option_text(" ");
  addCompileOptions(added, arguments);
  if (command == Command::Run || command == Command::Bench) {
    addArrays(added, "-i,--input", "Input arrays, by name", arguments.inputs);
    added.add_option("--threads", arguments.threads, "CPU threads (default: all that it may use)")
        ->check(CLI::Range(1, 4096))
        ->option_text("N");
  }
  return added;
}

void addRunOptions(CLI::App &run, Arguments &arguments) {
  run.add_option("-o,--output", arguments.output, "Write the outputs (default: print a summary)")
      ->option_text("FILE.npz");
  CLI::Option *expect =
      run.add_option("--expect", arguments.expected, "Fail unless the outputs match these")
          ->option_text("FILE.npz");
  run.add_option("--tolerance", arguments.tolerance,
                 "The relative L2 error to allow (default: 1e-4)")
      ->check(CLI::NonNegativeNumber)
      ->needs(expect)
      ->option_text("X");
  CLI::Option *reference =
      run.add_flag("--reference", arguments.reference, "Use the slow, plain interpreter");
  for (CLI::Option *option : run.get_options())
    if (option->get_group() == kCodeGroup)
      reference->excludes(option);
  reference->option_text(" ");
}

void addBenchOptions(CLI::App &bench, Arguments &arguments) {
  bench.add_flag("--json", arguments.json, "Print JSON, with \"median_ms\"");
  CLI::Option *seconds =
      bench.add_option("--seconds", arguments.seconds, "How long to measure (default: 2)")
          ->check(CLI::Range(0.0, 86400.0))
          ->option_text("X");
  bench.add_option("--runs", arguments.runs, "Measure this many runs instead")
      ->check(CLI::Range(1, 100'000'000))
      ->excludes(seconds)
      ->option_text("N");
}

void finish(const CLI::App &app, Arguments &arguments) {
  if (app.get_subcommands().empty())
    throw CLI::ValidationError("a command is required: compile, run, bench or inspect");
  for (const CLI::Option *option : app.get_subcommands().front()->parse_order())
    if (option->get_group() == kCompileGroup || option->get_group() == kCodeGroup)
      arguments.compileOption = option->get_name();
  if (arguments.computeCapability && arguments.device != Device::Cuda)
    throw CLI::ValidationError("--arch needs --target cuda");
}

} // namespace

std::variant<Arguments, int> parseArguments(int argc, const char *const *argv) {
  Arguments arguments;
  CLI::App app("Compiles deep-learning models to native CPU or GPU code, and runs them.", "plait");
  app.get_formatter()->enable_footer_formatting(false);
  app.get_formatter()->column_width(38);
  app.require_subcommand(0, 1);
  app.footer(fmt::format("Examples:{}{}{}{}", kCompileExamples, kRunExamples, kBenchExamples,
                         kInspectExamples));

  addCommand(app, arguments, Command::Compile, "compile", "Compile a model to a .plait file",
             kCompileExamples)
      .add_option("-o,--output", arguments.output, "The file to write (default: beside MODEL)")
      ->option_text("FILE");
  addRunOptions(addCommand(app, arguments, Command::Run, "run", "Run a model once", kRunExamples),
                arguments);
  addBenchOptions(
      addCommand(app, arguments, Command::Bench, "bench", "Time a model", kBenchExamples),
      arguments);
  addCommand(app, arguments, Command::Inspect, "inspect",
             "Show a model's signature, kernels and memory", kInspectExamples);

  try {
    app.parse(argc, argv);
    finish(app, arguments);
  } catch (const CLI::Success &help) {
    return app.exit(help);
  } catch (const CLI::ParseError &error) {
    std::string_view message = error.what(), prefix = "plait: "; // CLI11 adds it to some.
    return reportBadUsage(message.substr(message.starts_with(prefix) ? prefix.size() : 0));
  }
  return arguments;
}

int reportBadUsage(std::string_view message) {
  fmt::println(stderr, "plait: {}\nRun with --help for usage.", message);
  return 2;
}

} // namespace plait
