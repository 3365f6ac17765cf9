// `_core.Program`, and the ways from it or from a file to a `_core.Runner`.
#include "api/Cache.h"
#include "api/Emit.h"
#include "frontend/array/Call.h"
#include "python/bindings/Casters.h"
#include "python/bindings/ResultPool.h"
#include "python/bindings/Runner.h"
#include "runtime/Binding.h"
#include "runtime/ExecutableFile.h"
#include "runtime/cpu/Workspace.h"

#include <fmt/ranges.h>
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

template <typename T>
T choose(std::string_view option, const std::string &name,
         const std::map<std::string, T> &choices) {
  if (!choices.contains(name))
    throw Error("{} must be one of '{}', not '{}'", option,
                fmt::join(llvm::make_first_range(choices), "', '"), name);
  return choices.at(name);
}

DType choosePrecision(std::string_view option, const std::string &name) {
  return choose<DType>(option, name,
                       {{"f32", DType::F32}, {"f16", DType::F16}, {"bf16", DType::BF16}});
}

void constructTarget(Target *self, const std::string &device, const std::string &precision,
                     const std::optional<std::string> &cpu,
                     const std::optional<std::string> &arch) {
  bool isGpu = choose<bool>("target", device, {{"cpu", false}, {"cuda", true}});
  if (!isGpu && arch)
    throw Error("arch does not go with the target '{}'", device);
  Target target = Target::cpu(cpu.value_or(isGpu ? "x86-64-v3" : "native"));
  if (isGpu)
    target = Target::cuda(
        choose<int>("arch", arch.value_or("sm_80"), {{"sm_80", 80}, {"sm_90", 90}}), target);
  target.precision = choosePrecision("precision", precision);
  new (self) Target(target);
}

void constructOptions(LoadOptions *self,
                      const std::map<std::string, std::pair<int64_t, int64_t>> &dims,
                      std::map<std::string, std::vector<int64_t>> shapes, const nb::dict &constants,
                      std::vector<std::string> outputs,
                      const std::optional<std::string> &ioPrecision) {
  LoadOptions options{{.shapes = std::move(shapes), .outputs = std::move(outputs)}};
  for (const auto &[name, range] : dims) {
    auto [low, high] = range;
    if (low < 0 || low > high)
      throw Error("the size '{}' cannot be from {} to {}", name, low, high);
    if (low == high)
      options.dims[name] = low;
    else
      options.ranges[name] = {low, high};
  }
  for (auto [name, array] : constants)
    options.constants.emplace(nb::str(name).c_str(), numpy::toTensor(array));
  if (ioPrecision)
    options.ioPrecision = choosePrecision("io_precision", *ioPrecision);
  new (self) LoadOptions(std::move(options));
}

Program load(const fs::path &file, LoadOptions options, bool keepWeights) {
  options.keepWeights = keepWeights;
  try {
    return withoutGil([&] { return loadProgram(file, options); });
  } catch (const NeedsConstant &need) {
    throw Error("the model needs the value of the input '{}' at compile time; pass it in "
                "`constants`",
                need.input);
  }
}

Program &intact(Program &program) {
  if (!program.context)
    throw Error("the program was used up by compiling it");
  return program;
}

std::string print(Program &program, bool locations) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  intact(program).module->print(stream, mlir::OpPrintingFlags().enableDebugInfo(locations));
  return text;
}

Program specializeCopy(Program &program, const LoadOptions &options) {
  Program copy = copyProgram(intact(program));
  specialize(copy, options);
  return copy;
}

std::shared_ptr<Runner> makeRunner(Executable executable, std::optional<int> threads) {
  return std::make_shared<Runner>(std::move(executable), threads.value_or(defaultThreadCount()));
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

std::vector<nb::object> run(Runner &runner, const nb::list &inputs, const nb::list &outputs) {
  Request request;
  for (nb::handle input : inputs)
    request.inputs.push_back(numpy::asArray(input));
  for (nb::handle output : outputs)
    request.outputs.push_back(output.is_none() ? nb::object() : nb::borrow(output));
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
      .def("run", run, "inputs"_a, "outputs"_a, "An output that is None or missing is allocated.");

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
           "io_precision"_a.none());
  nb::class_<Program>(module, "Program", "A graph with its constants. `str` gives its IR.")
      .def_static("_load", load, "file"_a, "options"_a, "keep_weights"_a)
      .def("__str__", [](Program &program) { return print(program, false); })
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
