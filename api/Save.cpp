#include "api/Save.h"

#include "api/Resume.h"
#include "runtime/Files.h"
#include "runtime/Safetensors.h"

namespace plait {

void saveProgram(Program &program, const std::filesystem::path &file) {
  auto weights = std::filesystem::path(file).replace_extension(".safetensors");
  writeSafetensors(program.parameters, weights);
  program.module.get()->setAttr(
      kWeightsAttr, mlir::StringAttr::get(program.context.get(), weights.filename().string()));
  writeAtomically(file, [&](std::ostream &out) { out << program.str(/*withLocations=*/true); });
}

} // namespace plait
