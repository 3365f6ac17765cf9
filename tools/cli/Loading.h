// `MODEL` and the options for compiling it, which all commands share.
#pragma once

#include "api/Resume.h"
#include "debug/Dump.h"
#include "runtime/Model.h"
#include "tools/cli/Cli.h"
#include "tools/cli/Inputs.h"

namespace plait {

/// Where the compiler needs the value of one of `inputs`, that input becomes a constant and leaves
/// the map.
class ModelArguments {
public:
  enum class Takes : uint8_t { Source, SourceOrCompiled };

  ModelArguments(const Options &options, const CliHooks &hooks, Takes takes);

  /// Adds `--weights FILE`, which all that follows heeds.
  void declareWeights(const Options &options);

  /// Throws UsageError if the options do not go with each other or with the kind of file, or if
  /// writing `output` would replace the model. Call it first.
  void check(const std::filesystem::path &output = {}) const;
  /// The name of an option that only generating code heeds, if one was given.
  std::string codeOption() const { return codeGroup.anyGiven(); }
  bool isTimed() const { return timePasses; }

  Program load(NamedTensors &inputs) const;
  /// What is not asked for is as a dump records it.
  Target target(const Program &program) const { return choice.resolve(program); }
  /// The hooks' pipeline and back end, and the dump that is asked for.
  CompileOptions compileOptions() const;

  /// Compiles a model's source, and shows its progress if stderr is a terminal.
  Executable compile(NamedTensors &inputs, ArrayRef<Observer> observers = {}) const;
  /// Compiles a model's source, or loads a compiled file.
  Executable obtain(NamedTensors &inputs) const;
  std::shared_ptr<const Model> open(NamedTensors &inputs) const;

  std::filesystem::path path, weights;
  bool omitsWeights = false; ///< Whether to compile code alone.

private:
  void declareLoadOptions();
  void declareCodeOptions();
  LoadOptions loadOptions() const;
  Program loadSource(NamedTensors &inputs) const;

  const CliHooks &hooks;
  Takes takes;
  Options loadGroup, codeGroup;

  std::map<std::string, SizeRange> dims;
  ArrayFiles constants;
  LoadOptions changes;

  TargetChoice choice;
  DumpOptions dump;
  bool noCache = false, timePasses = false;
};

} // namespace plait
