#include "tools/cli/Inputs.h"

#include "runtime/Files.h"
#include "runtime/Model.h"
#include "runtime/Safetensors.h"
#include "tools/numpy/Npy.h"
#include "tools/numpy/Npz.h"

namespace plait {

void ArrayFiles::declare(const Options &options, const std::string &name, const std::string &help) {
  options.repeated(name, "FILE.npz|NAME=FILE.npy", help, [this](const std::string &text) {
    size_t equals = text.find('=');
    if (text.ends_with(".npz") || text.ends_with(".safetensors") ||
        (equals == std::string::npos && !text.ends_with(".npy")))
      files.emplace_back(std::nullopt, text);
    else
      files.emplace_back(splitAt(text, equals));
  });
}

NamedTensors ArrayFiles::read() const {
  NamedTensors arrays;
  for (const auto &[name, path] : files) {
    NamedTensors some =
        name ? NamedTensors{{*name, parseNpy(MappedFile(path).contents(), path.string())}}
        : path.extension() == ".safetensors" ? readSafetensors(path)
                                             : readNpz(path);
    for (const auto &array : some)
      if (!arrays.insert(array).second)
        throw Error("the array '{}' is given twice", array.first);
  }
  return arrays;
}

InputArguments::InputArguments(const Options &options) : threads(defaultThreadCount()) {
  arrays.declare(options, "-i,--input", "Input arrays, by name");
  options.number("--threads", "N", "CPU threads (default: all that it may use)", threads, 1, 4096);
}

} // namespace plait
