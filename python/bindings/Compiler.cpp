// `_core.Program`, and the ways from it or from a file to a `_core.Runner`.
#include "api/Cache.h"
#include "api/Choices.h"
#include "api/Copies.h"
#include "api/Emit.h"
#include "frontend/array/Call.h"
#include "python/bindings/Casters.h"
#include "python/bindings/CustomOps.h"
#include "python/bindings/Exchange.h"
#include "python/bindings/ResultPool.h"
#include "python/bindings/Runner.h"
#include "runtime/Binding.h"
#include "runtime/ExecutableFile.h"
#include "runtime/cpu/Workspace.h"

#include <mutex>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <pthread.h>

namespace plait::python {
namespace {

namespace fs = std::filesystem;
using namespace nb::literals;

/// Held around work that takes other locks without the GIL, so that a fork finds none of them held.
std::mutex slowWork;

/// Lets other Python threads run.
auto withoutGil(auto work) {
  nb::gil_scoped_release release;
  std::scoped_lock lock(slowWork);
  return work();
}

void constructTarget(Target *self, const std::string &device, const std::string &precision,
                     const std::optional<std::string> &cpu,
                     const std::optional<std::string> &arch) {
  new (self) Target(chooseTarget(device, precision, cpu, arch));
}

void constructOptions(LoadOptions *self,
                      const std::map<std::string, std::pair<int64_t, int64_t>> &dims,
                      std::map<std::string, std::vector<int64_t>> shapes, const nb::dict &constants,
                      std::vector<std::string> outputs,
                      const std::optional<std::string> &ioPrecision,
                      std::vector<std::string> states, std::optional<int64_t> maxLength) {
  LoadOptions options{{.shapes = std::move(shapes), .outputs = std::move(outputs)}};
  for (const auto &[name, range] : dims)
    chooseSize(options, name, {range.first, range.second});
  for (auto [name, array] : constants)
    options.constants.emplace(nb::str(name).c_str(), numpy::toTensor(array));
  if (ioPrecision)
    options.ioPrecision = choosePrecision("io_precision", *ioPrecision);
  options.states = std::move(states);
  options.maxLength = maxLength;
  new (self) LoadOptions(std::move(options));
}

Program load(const fs::path &file, LoadOptions options, bool keepWeights,
             const std::optional<nb::bytes> &contents) {
  options.keepWeights = keepWeights;
  if (contents)
    options.contents.emplace(contents->c_str(), contents->size());
  try {
    auto read = [&] { return loadProgram(file, options); };
    return options.customOps.empty() ? withoutGil(read) : read();
  } catch (const NeedsConstant &need) {
    nb::object error = nb::module_::import_("plait._core").attr("Error")(need.forLibraries());
    error.attr("_needed_input") = need.input;
    PyErr_SetObject(error.type().ptr(), error.ptr());
    throw nb::python_error();
  }
}

Program &intact(Program &program) {
  if (!program.context)
    throw Error("the program was used up by compiling it");
  return program;
}

Program specializeCopy(Program &program, const LoadOptions &options) {
  Program copy = copyProgram(intact(program));
  specialize(copy, options);
  return copy;
}

std::shared_ptr<Runner> makeRunner(Executable executable, std::optional<int> threads) {
  return std::make_shared<Runner>(std::move(executable), threads);
}

std::shared_ptr<Runner> compileProgram(Program &program, const Target &target,
                                       const CompileOptions &options, bool cache,
                                       std::optional<int> threads) {
  Program taken = std::move(intact(program));
  return makeRunner(withoutGil([&] {
                      return (cache ? compileCached : compile)(std::move(taken), target, options);
                    }),
                    threads);
}

std::vector<nb::object> run(Runner &runner, const nb::list &inputs, const nb::list &outputs,
                            nb::handle stream) {
  Request request{.stream = toStream(stream)};
  request.inputs.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    request.inputs.push_back(borrowArray(inputs[i], request.stream));
  for (size_t i = 0; i < outputs.size(); ++i)
    request.outputs.push_back(outputs[i].is_none() ? nb::object() : nb::object(outputs[i]));
  return runner.run(std::move(request));
}

std::vector<nb::object> sizesOf(const Port &port) {
  std::vector<nb::object> sizes;
  for (const Axis &axis : port.axes)
    sizes.push_back(axis.size < 0 ? nb::cast(axis.symbol) : nb::cast(axis.size));
  return sizes;
}

void bindRunner(nb::module_ &module) {
  nb::class_<Port>(module, "Port", "An input or output of a model.")
      .def_ro("name", &Port::name)
      .def_prop_ro("dtype", [](const Port &port) { return port.dtype; })
      .def_prop_ro(
          "shape", [](const Port &port) { return nb::tuple(nb::cast(sizesOf(port))); },
          nb::sig("def shape(self) -> tuple[int | str, ...]"), "Sizes that vary are strings.")
      .def_prop_ro("_tied_output", [](const Port &port) { return port.tiedOutput; })
      .def("__repr__", [](const Port &port) { return port.name + ": " + describeType(port); });

  nb::class_<Runner>(module, "Runner", "A compiled model that is ready to run.")
      .def_static(
          "load",
          [](const fs::path &file, std::optional<int> threads) {
            return makeRunner(loadExecutable(file), threads);
          },
          "file"_a, "threads"_a.none())
      .def(
          "save",
          [](const Runner &runner, const fs::path &file) {
            withoutGil([&] { saveExecutable(runner.executable(), file); });
          },
          "file"_a)
      .def_prop_ro("inputs", [](const Runner &runner) { return runner.executable().inputs; })
      .def_prop_ro("outputs", [](const Runner &runner) { return runner.executable().outputs; })
      .def_prop_ro("has_state",
                   [](const Runner &runner) { return !runner.executable().states.empty(); })
      .def("reset", &Runner::reset)
      .def(
          "with_callbacks",
          [](const Runner &runner, const nb::dict &functions) {
            return runner.with(toCallbacks(functions));
          },
          "functions"_a)
      .def("fresh", &Runner::fresh)
      .def_prop_ro("threads", &Runner::chosenThreads)
      .def_static(
          "from_bytes",
          [](const nb::bytes &contents, std::optional<int> threads) {
            auto bytes = std::as_bytes(std::span(contents.c_str(), contents.size()));
            return makeRunner(parseExecutable(MappedFile::copyOf(bytes)), threads);
          },
          "contents"_a, "threads"_a.none())
      .def("to_bytes",
           [](const Runner &runner) {
             std::string contents =
                 withoutGil([&] { return serializeExecutable(runner.executable()); });
             return nb::bytes(contents.data(), contents.size());
           })
      .def("run", run, "inputs"_a, "outputs"_a, "stream"_a.none() = nb::none(),
           "An output that is None or missing is allocated.");

  module.def(
      "release_memory",
      [] {
        Workspace::releaseIdle();
        releaseIdleResults();
      },
      "Frees the threads, arenas and result blocks that are kept between calls.");
}

} // namespace

void bindCompiler(nb::module_ &module) {
  pthread_atfork([] { slowWork.lock(); }, [] { slowWork.unlock(); }, [] { slowWork.unlock(); });
  bindRunner(module);

  nb::class_<Target>(module, "Target", "What a program is compiled for.")
      .def("__init__", constructTarget, "device"_a, "precision"_a, "cpu"_a.none(), "arch"_a.none());
  nb::class_<LoadOptions>(module, "LoadOptions", "Changes to a program's signature.")
      .def("__init__", constructOptions, "dims"_a, "shapes"_a, "constants"_a, "outputs"_a,
           "io_precision"_a.none(), "states"_a = std::vector<std::string>(),
           "max_length"_a.none() = nb::none())
      .def_rw("random_series", &LoadOptions::randomSeries)
      .def(
          "set_custom_ops",
          [](LoadOptions &options, const nb::dict &functions,
             const std::vector<std::string> &shapeRules) {
            setCustomOps(options, functions, shapeRules);
          },
          "functions"_a, "shape_rules"_a = std::vector<std::string>());
  nb::class_<Program>(module, "Program", "A graph with its constants. `str` gives its IR.")
      .def_static("_load", load, "file"_a, "options"_a, "keep_weights"_a, "contents"_a = nb::none())
      .def("__str__", [](Program &program) { return intact(program).str(); })
      .def("_weights", [](Program &program) { return intact(program).parameters; })
      .def(
          "_call",
          [](Program &program, array::Graph &graph, const array::Arrays &inputs,
             const std::map<std::string, array::Array> &weights) {
            return array::call(graph, intact(program), inputs, weights);
          },
          "graph"_a, "inputs"_a, "weights"_a)
      .def("_specialize", specializeCopy, "options"_a, "A copy with another signature.")
      .def("_compile", compileProgram, "target"_a, "options"_a, "cache"_a, "threads"_a.none(),
           "Uses the program up.");
  bindWeightLists(module);
}

} // namespace plait::python
