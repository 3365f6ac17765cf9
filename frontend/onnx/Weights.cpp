#include "frontend/onnx/Weights.h"

#include "frontend/array/Call.h"
#include "frontend/onnx/Outline.h"

#include <algorithm>
#include <fmt/ranges.h>
#include <unordered_map>

namespace plait::importer {
namespace {

using Role = SourceWeight::Role;

/// Whether a small tensor is to stay a parameter. The others are shapes, axes and the constants of
/// formulas, which the importer and the passes need to see.
bool looksTrained(const StoredTensor &stored, const Tensor &tensor, bool keepsAll) {
  if (!stored.isInitializer || tensor.dtype() == DType::I64 || tensor.dtype() == DType::Bool)
    return false;
  if (stored.feedsLayer)
    return tensor.count() > 0;
  if (!isFloat(tensor.dtype()))
    return false;
  return keepsAll ? !tensor.sizes().empty() : tensor.count() > 1;
}

/// What has become of a stored tensor.
struct Record {
  const StoredTensor *stored;
  std::optional<Tensor> tensor = {};   ///< If it has been added.
  std::optional<std::string> key = {}; ///< If it has been added as a parameter.
  Datum added = {};
};

bool areSame(const Tensor &a, const Tensor &b) {
  return a.dtype() == b.dtype() && a.sizes() == b.sizes() &&
         std::ranges::equal(a.as<char>(), b.as<char>());
}

/// The one value that `model` has in all the places of `source`.
Tensor matchWeight(Model &model, const SourceWeight &source,
                   const std::unordered_map<int64_t, const StoredTensor *> &byUse) {
  if (source.uses.empty())
    throw Error("no output of the graph needs the weight '{}', so only its name can identify it; "
                "give the weights as safetensors",
                source.name);
  const StoredTensor *first = byUse.at(source.uses.front());
  Tensor tensor = model.tensor(*first->proto);
  for (int64_t use : source.uses)
    if (const StoredTensor *other = byUse.at(use);
        other != first && !areSame(model.tensor(*other->proto), tensor))
      throw Error("'{}' and '{}' differ, but the compiled model has the one weight '{}' for both, "
                  "as when an exporter merges equal tensors; compile this export instead",
                  first->name, other->name, source.name);
  return tensor;
}

} // namespace

struct WeightRecorder::State {
  Model &model;
  array::Graph &graph;
  bool keepsAll;
  Outline outline = outlineOf(model.proto());
  std::unordered_map<const onnx::TensorProto *, Record> records = {};
};

WeightRecorder::WeightRecorder(Model &model, array::Graph &graph, bool keepsAll)
    : state(new State{model, graph, keepsAll}) {
  for (const StoredTensor &stored : state->outline.tensors)
    state->records.try_emplace(stored.proto, &stored);
}

WeightRecorder::~WeightRecorder() = default;

Datum WeightRecorder::add(const onnx::TensorProto &proto) {
  auto found = state->records.find(&proto);
  if (found != state->records.end() && found->second.added)
    return found->second.added;
  Tensor tensor = state->model.tensor(proto);
  const array::NarrowFormat *format = toElementType(proto.data_type()).format;
  if (found == state->records.end()) // It is in a function, which is part of the graph.
    return {state->graph.constant(tensor), format};
  Record &record = found->second;
  const std::string &name = record.stored->name;
  array::Array x = looksTrained(*record.stored, tensor, state->keepsAll)
                       ? weight(state->graph, tensor, name)
                       : state->graph.constant(tensor, name);
  record.key = parameterKeyOf(x);
  record.tensor = tensor;
  return record.added = {x, format};
}

SourceWeights WeightRecorder::describe() const {
  SourceWeights sources{.graphDigest = state->outline.digest};
  for (const StoredTensor &stored : state->outline.tensors) {
    const auto &[_, tensor, key, added] = state->records.at(stored.proto);
    if (!tensor && !(stored.isInitializer && isSupportedType(stored.proto->data_type())))
      continue;
    SourceWeight &source = sources.all.emplace_back(
        SourceWeight{.name = key.value_or(stored.name),
                     .dtype = toElementType(stored.proto->data_type()).dtype,
                     .sizes = {stored.proto->dims().begin(), stored.proto->dims().end()},
                     .role = tensor ? Role::Replaceable : Role::Unused,
                     .uses = stored.uses});
    if (tensor && (!key || wasRead(state->graph, *key))) {
      bool isShape = source.dtype == DType::I64;
      source.role = stored.isInitializer && !isShape ? Role::Fixed : Role::Structural;
      source.elements.assign(tensor->as<char>().data(), tensor->bytes().size());
    }
  }
  return sources;
}

std::map<std::string, Tensor, std::less<>> matchWeights(Model &model,
                                                        const SourceWeights &sources) {
  if (sources.graphDigest.empty())
    throw Error("the model was not compiled from ONNX, so its weights must be given by name");
  Outline outline = outlineOf(model.proto());
  if (outline.digest != sources.graphDigest)
    throw Error("its graph is not the one that was compiled; compile this export instead");
  std::unordered_map<int64_t, const StoredTensor *> byUse;
  for (const StoredTensor &stored : outline.tensors)
    for (int64_t use : stored.uses)
      byUse[use] = &stored;
  std::map<std::string, Tensor, std::less<>> weights;
  for (const SourceWeight &source : sources.all)
    if (source.role != Role::Unused)
      weights.emplace(source.name, matchWeight(model, source, byUse));
  return weights;
}

} // namespace plait::importer
