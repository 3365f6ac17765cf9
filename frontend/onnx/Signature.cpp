#include "frontend/onnx/Signature.h"

#include "frontend/onnx/RelatedSymbols.h"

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
    throw NeedsShapes("the model gives no shape for the input '{}'; pass one with --shape",
                      input.name);
  Shape shape;
  for (const DeclaredInput::Size &size : *input.sizes) {
    const auto *name = std::get_if<std::string>(&size);
    shape.push_back(!name                  ? std::get<int64_t>(size)
                    : dims.contains(*name) ? dims.at(*name)
                                           : Expr::symbol(*name));
  }
  return shape;
}

/// The shape that the options give an input, or null.
const Ints *givenShape(const DeclaredInput &input, const ImportOptions &options) {
  if (auto value = options.constants.find(input.name); value != options.constants.end())
    return &value->second.sizes();
  auto shape = options.shapes.find(input.name);
  return shape == options.shapes.end() ? nullptr : &shape->second;
}

/// Gives an input the shape `given`. The sizes that it names go to `implied`, for other inputs.
void fixShape(DeclaredInput &input, const Ints &given, const Dims &dims, Dims &implied) {
  auto fits = [](const Expr &size, int64_t number) { return !provablyUnequal(size, number); };
  if (input.sizes && !std::ranges::equal(shapeOf(input, dims), given, fits))
    throw Error("the input '{}' has the shape {}, which {} does not fit", input.name,
                shapeOf(input, dims), given);
  for (size_t axis = 0; input.sizes && axis < given.size(); ++axis)
    if (const auto *name = std::get_if<std::string>(&(*input.sizes)[axis]))
      implied.emplace(*name, given[axis]);
  input.sizes.emplace(given.begin(), given.end());
}

/// An axis of an input that has a symbol of its own for the time being.
struct SharedAxis {
  Expr symbol() const { return Expr::symbol(fmt::format("{}\n{}", input, axis)); }

  size_t input, axis;
};

/// The axes by their names, where there are several and the options leave one open.
std::vector<std::vector<SharedAxis>> findSharedAxes(const std::vector<DeclaredInput> &inputs,
                                                    const ImportOptions &options) {
  std::map<std::string, std::vector<SharedAxis>> byName;
  for (size_t i = 0; i < inputs.size(); ++i)
    for (size_t axis = 0; inputs[i].sizes && axis < inputs[i].sizes->size(); ++axis)
      if (const auto *name = std::get_if<std::string>(&(*inputs[i].sizes)[axis]))
        byName[*name].push_back({i, axis});
  auto isOpen = [&](const SharedAxis &at) { return !givenShape(inputs[at.input], options); };
  std::vector<std::vector<SharedAxis>> groups;
  for (const auto &[name, axes] : byName)
    if (axes.size() > 1 && !options.dims.contains(name) && std::ranges::any_of(axes, isOpen))
      groups.push_back(axes);
  return groups;
}

} // namespace

std::vector<DeclaredInput> chooseInputs(std::vector<DeclaredInput> inputs,
                                        const ImportOptions &options) {
  std::erase_if(inputs, [&](const DeclaredInput &input) {
    return input.hasDefault && !options.constants.contains(input.name);
  });
  nameSizes(inputs);
  return inputs;
}

void separateSizes(
    std::vector<DeclaredInput> &inputs, const ImportOptions &options,
    const std::function<std::vector<Expr>(const std::vector<DeclaredInput> &)> &trace) {
  std::vector<DeclaredInput> apart = inputs;
  std::vector<std::vector<SharedAxis>> groups = findSharedAxes(inputs, options);
  std::vector<Shape> symbols;
  for (const std::vector<SharedAxis> &group : groups) {
    symbols.emplace_back();
    for (const SharedAxis &at : group) {
      symbols.back().push_back(at.symbol());
      (*apart[at.input].sizes)[at.axis] = at.symbol().asAtom()->name;
    }
  }
  try {
    if (!groups.empty())
      symbols = mergeRelatedSymbols(symbols, trace(apart));
  } catch (const Error &) {
    return; // The model does need the names, or it will say what else is wrong.
  }
  for (size_t i = 0; i < groups.size(); ++i)
    for (size_t j = 1; j < groups[i].size(); ++j) {
      auto sizeAt = [&](size_t k) -> auto & {
        return (*inputs[groups[i][k].input].sizes)[groups[i][k].axis];
      };
      size_t first = std::ranges::find(symbols[i], symbols[i][j]) - symbols[i].begin();
      sizeAt(j) = first < j ? sizeAt(first) : DeclaredInput::Size();
      nameSizes(inputs);
    }
}

void checkNames(std::vector<DeclaredInput> inputs, const ImportOptions &options) {
  std::vector<std::string> names;
  for (const DeclaredInput &input : inputs)
    names.push_back(input.name);
  checkKeys(options.dims, "size", nameSizes(inputs));
  checkKeys(options.shapes, "input", names);
  checkKeys(options.constants, "input", names);
}

Data addInputs(array::Graph &graph, std::vector<DeclaredInput> inputs,
               const ImportOptions &options) {
  Dims dims = options.dims;
  for (DeclaredInput &input : inputs) {
    if (auto shape = options.shapes.find(input.name); shape != options.shapes.end())
      fixShape(input, shape->second, options.dims, dims);
    if (auto value = options.constants.find(input.name); value != options.constants.end()) {
      if (value->second.dtype() != input.type.dtype)
        throw Error("the input '{}' must be {}, not {}", input.name, input.type.dtype,
                    value->second.dtype());
      fixShape(input, value->second.sizes(), options.dims, dims);
    }
  }

  Data data;
  for (const DeclaredInput &input : inputs) {
    auto value = options.constants.find(input.name);
    array::Array x = value != options.constants.end()
                         ? graph.constant(value->second, input.name)
                         : graph.input(input.name, input.type.dtype, shapeOf(input, dims));
    const array::NarrowFormat *format = input.type.format;
    // Kernels rely on the range of narrow integers, and callers may not keep to it.
    data.emplace_back(format && format->isInteger() ? encode(x, *format) : x, format);
  }
  return data;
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
