// Dumps, timing and verification.
#include "api/Resume.h"
#include "debug/Dump.h"
#include "debug/StepTimer.h"
#include "debug/Verify.h"
#include "python/bindings/Casters.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string_view.h>

namespace plait::python {
namespace {

namespace fs = std::filesystem;
using namespace nb::literals;

void constructOptions(CompileOptions *self, const std::optional<fs::path> &folder,
                      const std::optional<std::string> &after, bool asDiffs, StepTimer *timer) {
  CompileOptions options;
  if (folder)
    options.observers.push_back(dumpTo({*folder, after.value_or(""), asDiffs}));
  if (timer)
    options.progress = timer->progress();
  new (self) CompileOptions(std::move(options));
}

Target targetFor(const Program &program, const Target &asked,
                 const std::vector<std::string> &keywords) {
  auto ifGiven = [&](const char *keyword, auto value) {
    return std::ranges::count(keywords, keyword) > 0 ? std::optional(value) : std::nullopt;
  };
  return TargetChoice{ifGiven("target", asked.device), ifGiven("precision", asked.precision),
                      ifGiven("cpu", asked.cpuAlone()), ifGiven("arch", asked.computeCapability)}
      .resolve(program);
}

NamedTensors toTensors(const nb::dict &arrays) {
  NamedTensors tensors;
  for (auto [name, array] : arrays)
    tensors.emplace(nb::str(name).c_str(), numpy::toTensor(array));
  return tensors;
}

Verdict verifyProgram(const Program &program, const nb::dict &inputs, const Target &target,
                      const CompileOptions &compile, const nb::dict &expected,
                      std::optional<double> tolerance, bool findNan,
                      const std::optional<fs::path> &folder, std::optional<int> threads) {
  NamedTensors tensors = toTensors(inputs);
  VerifyOptions options{.compile = compile,
                        .threads = threads.value_or(defaultThreadCount()),
                        .expected = toTensors(expected),
                        .tolerance = tolerance,
                        .findNan = findNan,
                        .folder = folder.value_or("")};
  nb::gil_scoped_release release; // It forks, so it must not hold the lock on slow work.
  return verify(program, tensors, target, options);
}

} // namespace

void bindDebugging(nb::module_ &module) {
  nb::class_<StepTimer>(module, "StepTimer", "Times the steps of one compilation.")
      .def(nb::init())
      .def("start", &StepTimer::start, "step"_a)
      .def("report", &StepTimer::report);
  nb::class_<CompileOptions>(module, "CompileOptions", "What watches one compilation.")
      .def("__init__", constructOptions, "dump_ir"_a.none(), "dump_after"_a.none(), "dump_diff"_a,
           "timer"_a.none(), nb::keep_alive<1, 5>());
  nb::class_<Verdict>(module, "Verdict", "What `verify` found. It is true if nothing is wrong.")
      .def_prop_ro(
          "place", [](const Verdict &verdict) { return verdict.place; },
          "The pass, kernel, node or line at fault, or an empty string.")
      .def_ro("command", &Verdict::command, "What replays the reproducer, or an empty string.")
      .def("__bool__", [](const Verdict &verdict) { return !verdict.isFault(); })
      .def("__repr__", &Verdict::str);
  module.def("target_for", targetFor, "program"_a, "asked"_a, "keywords"_a,
             "The parts of `asked` that the keywords name, and a dump's own for the rest.");
  module.def("verify", verifyProgram, "program"_a, "inputs"_a, "target"_a, "options"_a,
             "expected"_a, "tolerance"_a.none(), "find_nan"_a, "folder"_a.none(),
             "threads"_a.none());
}

} // namespace plait::python
