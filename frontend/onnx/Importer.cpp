#include "frontend/onnx/Importer.h"

namespace plait {

Program importOnnx(const std::filesystem::path &file, const ImportOptions &) {
  throw Error("{}: ONNX import is not written yet", file.string());
}

} // namespace plait
