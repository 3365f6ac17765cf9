#include "runtime/c/Weights.h"

#include "runtime/DLPack.h"
#include "runtime/ExecutableFile.h"
#include "runtime/Safetensors.h"
#include "runtime/StridedCopy.h"
#include "runtime/Weights.h"
#include "runtime/c/Handles.h"

namespace plait::c {
namespace {

/// Borrows the elements if they are dense.
Tensor denseWeight(const TensorView &view, std::string_view name) {
  if (view.device != Device::Cpu)
    throw Error("the weight '{}' must be on the host", name);
  std::vector<int64_t> sizes(view.sizes.begin(), view.sizes.end());
  if (view.isDense())
    return {view.dtype, sizes, {std::shared_ptr<void>(), view.data}};
  Tensor dense(view.dtype, sizes);
  copyStridedOnHost(view, dense.bytes().data(), Direction::ToDense);
  return dense;
}

NamedTensors namedWeights(const plait_load_options &options) {
  auto names = requireArray(options.weight_names, options.weight_count, "weight_names");
  auto tensors = requireTensors(options.weights, options.weight_count, "weights");
  NamedTensors weights;
  for (size_t i = 0; i < names.size(); ++i) {
    std::string_view name = &require(names[i], "each of weight_names");
    if (!weights.emplace(name, denseWeight(tensors[i]->shared.view(), name)).second)
      throw Error("the weight '{}' is given twice", name);
  }
  return weights;
}

} // namespace

Executable applyWeights(Executable executable, const plait_load_options &options) {
  bool hasTensors = options.weights || options.weight_names || options.weight_count > 0;
  if (options.weights_path && hasTensors)
    throw Error("the weights come either from weights_path or from tensors, not from both");
  if (options.weights_path)
    return withWeights(std::move(executable), readSafetensors(options.weights_path));
  return hasTensors ? withWeights(std::move(executable), namedWeights(options))
                    : std::move(executable);
}

} // namespace plait::c

using namespace plait;
using namespace plait::c;

plait_status *plait_file_list_weights(const char *path, plait_weight_visitor *visit, void *user) {
  return guard([&] {
    require(visit, "visit");
    Executable executable = loadExecutable(&require(path, "path"));
    for (const SourceWeight &source : executable.sources.all) {
      plait_weight weight{source.name.c_str(), toDLPack(source.dtype), source.sizes.size(),
                          source.sizes.data(), source.isBuiltIn()};
      if (source.isListed())
        visit(user, &weight);
    }
  });
}
