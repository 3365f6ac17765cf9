#include "runtime/ExecutableFile.h"
#include "runtime/c/Handles.h"
#include "runtime/c/Weights.h"

using namespace plait;
using namespace plait::c;

namespace {

plait_model *load(Executable executable, const plait_load_options &options) {
  return new plait_model(applyWeights(std::move(executable), options),
                         readFunctions(options.functions, options.function_count));
}

} // namespace

plait_status *plait_model_load(const char *path, const plait_load_options *options,
                               plait_model **model) {
  return guard([&] {
    require(model, "model");
    *model = load(loadExecutable(&require(path, "path")), readOptions(options));
  });
}

plait_status *plait_model_load_memory(const void *contents, size_t bytes,
                                      const plait_load_options *options, plait_model **model) {
  return guard([&] {
    require(model, "model");
    auto file = MappedFile::copyOf(
        requireArray(static_cast<const std::byte *>(contents), bytes, "contents"));
    *model = load(parseExecutable(file), readOptions(options));
  });
}

void plait_model_retain(plait_model *model) { Ref(model).leak(); }

void plait_model_release(plait_model *model) { Ref<plait_model>::adopt(model); }

plait_status *plait_model_signature(const plait_model *model, const plait_signature **signature) {
  return guard([&] { require(signature, "signature") = &require(model, "model").signature.view; });
}
