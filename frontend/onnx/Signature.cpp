#include "frontend/onnx/Signature.h"

#include <algorithm>
#include <fmt/ranges.h>
#include <set>

namespace plait::importer {
namespace {

using array::Ints;
using Dims = std::map<std::string, int64_t>;

/// Calls an unknown size after its input and axis, and returns the names of all sizes.
std::vector<std::string> nameSizes(std::vector<DeclaredInput> &inputs) {
  auto forEachSize = [&](auto visit) {
    for (DeclaredInput &input : inputs)
      for (size_t axis = 0; input.sizes && axis < input.sizes->size(); ++axis)
        visit((*input.sizes)[axis], fmt::format("{}_{}", input.name, axis));
  };
  std::set<std::string> names;
  forEachSize([&](DeclaredInput::Size &size, const std::string &) {
    if (const auto *name = std::get_if<std::string>(&size))
      names.insert(*name);
  });
  forEachSize([&](DeclaredInput::Size &size, std::string name) {
    if (!std::holds_alternative<std::monostate>(size))
      return;
    while (!names.insert(name).second)
      name += '_';
    size = name;
  });
  return {names.begin(), names.end()};
}

void checkKeys(const auto &map, std::string_view kind, const std::vector<std::string> &known) {
  for (const auto &[name, value] : map)
    if (std::ranges::find(known, name) == known.end())
      throw unknownName(kind, name, known);
}

Shape shapeOf(const DeclaredInput &input, const Dims &dims) {
  if (!input.sizes)
    throw Error("the model gives no shape for the input '{}'; pass one with --shape", input.name);
  Shape shape;
  for (const DeclaredInput::Size &size : *input.sizes) {
    const auto *name = std::get_if<std::string>(&size);
    shape.push_back(!name                  ? std::get<int64_t>(size)
                    : dims.contains(*name) ? dims.at(*name)
                                           : Expr::symbol(*name));
  }
  return shape;
}

/// Gives an input the shape `given`, and with it every size that it names.
void fixShape(DeclaredInput &input, const Ints &given, Dims &dims) {
  if (!input.sizes)
    input.sizes.emplace(given.begin(), given.end());
  Shape before = shapeOf(input, dims);
  for (size_t axis = 0; axis < std::min(given.size(), before.size()); ++axis)
    if (const auto *name = std::get_if<std::string>(&(*input.sizes)[axis]))
      dims.emplace(*name, given[axis]);
  if (shapeOf(input, dims) != Shape(given.begin(), given.end()))
    throw Error("the input '{}' has the shape {}, which {} does not fit", input.name, before,
                given);
}

} // namespace

NamedArrays addInputs(array::Graph &graph, std::vector<DeclaredInput> inputs,
                      const ImportOptions &options) {
  std::erase_if(inputs, [&](const DeclaredInput &input) {
    return input.hasDefault && !options.constants.contains(input.name);
  });
  std::vector<std::string> names;
  for (const DeclaredInput &input : inputs)
    names.push_back(input.name);
  checkKeys(options.dims, "size", nameSizes(inputs));
  checkKeys(options.shapes, "input", names);
  checkKeys(options.constants, "input", names);

  Dims dims = options.dims;
  for (DeclaredInput &input : inputs) {
    if (auto shape = options.shapes.find(input.name); shape != options.shapes.end())
      fixShape(input, shape->second, dims);
    if (auto value = options.constants.find(input.name); value != options.constants.end()) {
      if (value->second.dtype() != input.dtype)
        throw Error("the input '{}' must be {}, not {}", input.name, input.dtype,
                    value->second.dtype());
      fixShape(input, value->second.sizes(), dims);
    }
  }

  NamedArrays arrays;
  for (const DeclaredInput &input : inputs) {
    auto value = options.constants.find(input.name);
    arrays.emplace_back(input.name,
                        value != options.constants.end()
                            ? graph.constant(value->second, input.name)
                            : graph.input(input.name, input.dtype, shapeOf(input, dims)));
  }
  return arrays;
}

Error unknownName(std::string_view kind, const std::string &name, std::vector<std::string> known) {
  constexpr size_t kMostListed = 12;
  if (known.empty())
    return Error("the model has no {} named '{}', nor any other", kind, name);
  if (size_t count = known.size(); count > kMostListed) {
    known.resize(kMostListed);
    known.push_back(fmt::format("and {} more", count - kMostListed));
  }
  return Error("the model has no {} named '{}'; it has {}", kind, name, fmt::join(known, ", "));
}

} // namespace plait::importer
