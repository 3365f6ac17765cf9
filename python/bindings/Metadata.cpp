// What `plait.InferenceSession` tells about a model.
#include "frontend/onnx/Metadata.h"
#include "python/bindings/Module.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

namespace plait::python {
namespace {

using namespace nb::literals;

/// Exporters do not always write UTF-8.
nb::object decode(const std::string &text) {
  return adopt(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

nb::list describe(const std::vector<OnnxMetadata::Port> &ports) {
  nb::list list;
  for (const OnnxMetadata::Port &port : ports)
    list.append(nb::make_tuple(decode(port.name), port.type, port.shape));
  return list;
}

nb::tuple read(const std::filesystem::path &file, const std::optional<nb::bytes> &contents) {
  OnnxMetadata model = readOnnxMetadata(
      file, contents ? std::optional(std::string_view(contents->c_str(), contents->size()))
                     : std::nullopt);
  nb::dict custom;
  for (const auto &[key, value] : model.custom)
    custom[decode(key)] = decode(value);
  return nb::make_tuple(describe(model.inputs), describe(model.outputs),
                        describe(model.overridable),
                        nb::make_tuple(decode(model.producerName), decode(model.domain),
                                       decode(model.description), decode(model.graphName),
                                       decode(model.graphDescription), model.version, custom));
}

} // namespace

void bindMetadata(nb::module_ &module) {
  module.def("read_onnx_metadata", read, "file"_a, "contents"_a.none(),
             "The inputs, the outputs, the inputs with defaults, and the model's own fields.");
}

} // namespace plait::python
