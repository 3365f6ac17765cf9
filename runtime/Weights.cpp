#include "runtime/Weights.h"

#include "runtime/Alternatives.h"
#include "runtime/Files.h"
#include "runtime/Model.h"
#include "support/Error.h"

#include <algorithm>
#include <fmt/ranges.h>
#include <set>

namespace plait {
namespace {

using Names = std::set<std::string, std::less<>>;

/// The ways in which some weights do not fit a model, with the weights for each.
class Misfits {
public:
  void add(std::string_view kind, std::string item) { kinds[kind].push_back(std::move(item)); }

  void throwIfAny() {
    constexpr size_t kMostShown = 20;
    std::string text;
    for (auto &[kind, items] : kinds) {
      if (size_t count = items.size(); count > kMostShown) {
        items.resize(kMostShown);
        items.push_back(fmt::format("and {} more", count - kMostShown));
      }
      text += fmt::format("\n  {}: {}", kind, fmt::join(items, ", "));
    }
    if (!text.empty())
      throw Error("the weights do not fit the model's list (`plait inspect --weights`){}", text);
  }

private:
  std::map<std::string_view, std::vector<std::string>> kinds;
};

void checkWeight(const SourceWeight &source, const Tensor &given, Misfits &misfits) {
  std::string name = fmt::format("'{}'", source.name);
  if (given.dtype() != source.dtype || given.sizes() != source.sizes)
    misfits.add("of another type", fmt::format("{} must be {}, not {}", name, describeType(source),
                                               describeType(given)));
  else if (source.isBuiltIn() && asChars(given.bytes()) != source.elements)
    misfits.add("changed, but built into the code, which must be compiled again", name);
  else if (source.dtype == DType::Bool &&
           std::ranges::any_of(given.as<uint8_t>(), [](uint8_t byte) { return byte > 1; }))
    misfits.add("with bools that are neither 0 nor 1", name);
}

/// Sets the weights of `executable` that have one of these names.
void assign(Executable &executable, const NamedTensors &weights) {
  for (size_t i = 0; i < executable.weightNames.size(); ++i)
    if (auto found = weights.find(executable.weightNames[i]); found != weights.end())
      executable.weights[i] = found->second;
}

NamedTensors prepare(Executable preparation, const NamedTensors &weights) {
  assign(preparation, weights);
  auto model = std::make_shared<const Model>(std::move(preparation));
  std::vector<Tensor> results = Context(model).run({});
  NamedTensors prepared;
  for (size_t i = 0; i < results.size(); ++i)
    prepared.emplace(model->executable().outputs[i].name, results[i]);
  return prepared;
}

} // namespace

Executable withWeights(Executable executable, const NamedTensors &weights) {
  checkWeights(executable.sources, weights);
  executable = chooseAlternative(std::move(executable));
  executable.alternatives.clear();
  // The caller's memory may change, and may not be aligned. Preparation reads it only once.
  Names readInEachRun(executable.weightNames.begin(), executable.weightNames.end());
  NamedTensors owned;
  for (const SourceWeight &source : executable.sources.all)
    if (source.role == SourceWeight::Role::Replaceable) {
      const Tensor &given = weights.at(source.name);
      owned.emplace(source.name, readInEachRun.contains(source.name) ? copyTensor(given) : given);
    }
  bindWeights(executable, std::move(owned));
  return executable;
}

Executable readyToRun(Executable executable) {
  executable = chooseAlternative(std::move(executable));
  if (!hasWeights(executable))
    throw Error("the model was compiled without its weights; supply them, as with --weights");
  return executable;
}

Executable withoutWeights(Executable executable) {
  Names names;
  for (const SourceWeight &source : executable.sources.all)
    if (source.role == SourceWeight::Role::Replaceable)
      names.insert(source.name);
  for (const Executable &preparation : executable.preparation)
    for (const Port &output : preparation.outputs)
      names.insert(output.name);
  for (size_t i = 0; i < executable.weightNames.size(); ++i)
    if (Tensor &weight = executable.weights[i]; names.contains(executable.weightNames[i]))
      weight = absentWeight(weight.dtype(), weight.sizes());
  for (Executable &alternative : executable.alternatives)
    alternative = withoutWeights(std::move(alternative));
  return executable;
}

bool hasWeights(const Executable &executable) {
  return std::ranges::none_of(executable.weights, isAbsent);
}

void checkWeights(const SourceWeights &sources, const NamedTensors &weights) {
  Misfits misfits;
  Names known;
  for (const SourceWeight &source : sources.all) {
    known.insert(source.name);
    if (auto given = weights.find(source.name); given != weights.end())
      checkWeight(source, given->second, misfits);
    else if (source.isListed())
      misfits.add("missing", fmt::format("'{}'", source.name));
  }
  for (const auto &[name, weight] : weights)
    if (!known.contains(name))
      misfits.add("not in the model", fmt::format("'{}'", name));
  misfits.throwIfAny();
}

void bindWeights(Executable &executable, NamedTensors weights) {
  NamedTensors all;
  for (const Executable &preparation : executable.preparation)
    all = prepare(preparation, weights);
  all.merge(weights); // A prepared weight may have the name of a source that nothing reads.
  assign(executable, all);
}

std::string describeType(const SourceWeight &source) {
  return describeType(absentWeight(source.dtype, source.sizes)) +
         (source.isBuiltIn() ? " (built into the code)" : "");
}

Tensor copyTensor(const Tensor &tensor) {
  Tensor copy(tensor.dtype(), tensor.sizes());
  std::ranges::copy(tensor.bytes(), copy.bytes().begin());
  return copy;
}

} // namespace plait
