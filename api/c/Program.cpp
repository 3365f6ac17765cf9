// The C functions for importing and compiling.
#include "api/c/Program.h"

#include "api/Cache.h"
#include "api/Choices.h"
#include "api/Copies.h"
#include "api/Weights.h"
#include "api/c/Handles.h"
#include "debug/Dump.h"
#include "frontend/onnx/CustomOp.h"
#include "runtime/ExecutableFile.h"
#include "runtime/Transfer.h"
#include "runtime/c/Handles.h"

using namespace plait;
using namespace plait::c;

namespace {

void report(plait_diagnostics sink, plait_diagnostic_kind kind, std::string_view message) {
  if (sink.report)
    sink.report(sink.data, kind, std::string(message).c_str());
}

/// The body of a C function whose options have diagnostics, which hear of its failure.
template <typename Options> plait_status *withOptions(const Options *given, auto body) {
  Options options{};
  plait_status *status = guard([&] { body(options = readOptions(given)); });
  if (status)
    plait_status_destroy(
        guard([&] { report(options.diagnostics, PLAIT_DIAGNOSTIC_ERROR, status->message); }));
  return status;
}

std::optional<std::string> optionalString(const char *text) {
  return text ? std::optional<std::string>(text) : std::nullopt;
}

void addOnce(auto &map, const char *input, auto value) {
  if (!map.emplace(&require(input, "input"), std::move(value)).second)
    throw Error("the input '{}' is given twice", input);
}

CustomOp readCustomOp(const plait_custom_op &op) {
  require(op.trace, "trace");
  CustomOp traced = [op](const CustomNode &node) {
    plait_graph graph(node.graph);
    std::vector<plait_value *> inputs, outputs(node.outputCount);
    for (const std::optional<array::Array> &input : node.inputs)
      inputs.push_back(input ? graph.wrap(*input) : nullptr);
    std::string attributes = node.attributesAsJson();
    plait_node given{attributes.c_str(), inputs.data(), inputs.size(), outputs.data(),
                     outputs.size()};
    if (plait_status *status = op.trace(op.data, &graph, &given))
      throw CallersFailure{Failure::adopt(status)};
    array::Arrays results;
    for (const plait_value *output : outputs)
      results.push_back(graph.unwrap(output));
    return results;
  };
  return op.is_shape_rule ? callingBack(op.name, traced) : traced;
}

LoadOptions readLoadOptions(const plait_import_options &given) {
  LoadOptions options;
  for (const plait_dim &dim : requireArray(given.dims, given.dim_count, "dims"))
    chooseSize(options, &require(dim.name, "name"), {dim.low, dim.high});
  for (const plait_shape &shape : requireArray(given.shapes, given.shape_count, "shapes")) {
    std::span sizes = requireArray(shape.sizes, shape.rank, "sizes");
    countElements(sizes);
    addOnce(options.shapes, shape.input, std::vector(sizes.begin(), sizes.end()));
  }
  for (auto [input, value] : requireArray(given.constants, given.constant_count, "constants"))
    addOnce(options.constants, input, copyToHost(require(value, "value").shared.view()));
  for (const char *name : requireArray(given.outputs, given.output_count, "outputs"))
    options.outputs.emplace_back(&require(name, "outputs[i]"));
  if (given.io_precision)
    options.ioPrecision = choosePrecision("io_precision", given.io_precision);
  for (const char *pattern : requireArray(given.states, given.state_count, "states"))
    options.states.emplace_back(&require(pattern, "states[i]"));
  for (const plait_custom_op &op :
       requireArray(given.custom_ops, given.custom_op_count, "custom_ops"))
    if (std::string name = &require(op.name, "name");
        !options.customOps.emplace(name, readCustomOp(op)).second)
      throw Error("the custom op '{}' is given twice", name);
  if (given.max_length)
    options.maxLength = given.max_length;
  return options;
}

void importInto(plait_program *&result, const char *path, std::optional<std::string_view> contents,
                const plait_import_options &given) {
  LoadOptions options = readLoadOptions(given);
  options.contents = contents;
  report(given.diagnostics, PLAIT_DIAGNOSTIC_PROGRESS, "import");
  try {
    result = new plait_program(loadProgram(path, options));
  } catch (const NeedsConstant &need) {
    throw Error("{}", need.forLibraries());
  }
}

Program copyOf(const plait_program *handle) {
  std::scoped_lock lock(require(handle, "program").inUse);
  return copyProgram(handle->program);
}

Executable compileWith(const plait_program *handle, const plait_compile_options &given) {
  Target target = chooseTarget(optionalString(given.target).value_or("cpu"),
                               optionalString(given.precision).value_or("f32"),
                               optionalString(given.cpu), optionalString(given.arch));
  if (given.weights && given.no_weights)
    throw Error("`weights` does not go with `no_weights`");
  Program program = copyOf(handle);
  if (given.weights)
    replaceWeights(program, readWeights(given.weights, program.sources));

  CompileOptions options;
  options.withWeights = !given.no_weights;
  options.progress = [&](std::string_view step) {
    report(given.diagnostics, PLAIT_DIAGNOSTIC_PROGRESS, step);
  };
  if (given.dump_ir)
    options.observers.push_back(dumpTo({.folder = given.dump_ir}));
  Executable executable =
      (given.no_cache ? compile : compileCached)(std::move(program), target, options);
  report(given.diagnostics, PLAIT_DIAGNOSTIC_REMARK,
         fmt::format("{} op(s) became {} launch(es) of {} kernel(s) for {}", executable.opCount,
                     executable.launchCount, executable.kernels.size(), target.describe()));
  return executable;
}

} // namespace

const void *plait_buffer_data(const plait_buffer *buffer) {
  return buffer ? buffer->bytes.c_str() : nullptr;
}

size_t plait_buffer_size(const plait_buffer *buffer) { return buffer ? buffer->bytes.size() : 0; }

void plait_buffer_destroy(plait_buffer *buffer) { delete buffer; }

plait_status *plait_program_import(const char *path, const plait_import_options *options,
                                   plait_program **program) {
  return withOptions(options, [&](const plait_import_options &given) {
    importInto(require(program, "program"), &require(path, "path"), std::nullopt, given);
  });
}

plait_status *plait_program_import_memory(const void *contents, size_t bytes, const char *name,
                                          const plait_import_options *options,
                                          plait_program **program) {
  return withOptions(options, [&](const plait_import_options &given) {
    std::span text = requireArray(static_cast<const char *>(contents), bytes, "contents");
    importInto(require(program, "program"), name ? name : "model.onnx",
               std::string_view(text.data(), text.size()), given);
  });
}

plait_status *plait_program_print(const plait_program *program, plait_buffer **text) {
  return guard([&] {
    plait_buffer *&result = require(text, "text");
    std::scoped_lock lock(require(program, "program").inUse);
    result = new plait_buffer{program->program.str()};
  });
}

void plait_program_destroy(plait_program *program) { delete program; }

plait_status *plait_program_compile_to_file(const plait_program *program,
                                            const plait_compile_options *options,
                                            const char *path) {
  return withOptions(options, [&](const plait_compile_options &given) {
    std::filesystem::path file = &require(path, "path");
    saveExecutable(compileWith(program, given), file);
  });
}

plait_status *plait_program_compile_to_memory(const plait_program *program,
                                              const plait_compile_options *options,
                                              plait_buffer **contents) {
  return withOptions(options, [&](const plait_compile_options &given) {
    plait_buffer *&result = require(contents, "contents");
    result = new plait_buffer{serializeExecutable(compileWith(program, given))};
  });
}

plait_status *plait_program_compile(const plait_program *program,
                                    const plait_compile_options *options, plait_model **model) {
  return withOptions(options, [&](const plait_compile_options &given) {
    plait_model *&result = require(model, "model");
    Callbacks callbacks = readFunctions(given.functions, given.function_count);
    result = new plait_model(compileWith(program, given), callbacks);
  });
}
