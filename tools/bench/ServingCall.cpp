// Times a compiled model through the C API: `serving-call FILE THREADS SECONDS`. It prints the
// seconds from the start of loading to the first result, and then those of a median warm call.
// Every element of every input is 1, and so is every size that may vary.
#include "plait/runtime.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>

using namespace plait::runtime;

namespace {

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Tensor onesFor(const plait_port &port) {
  std::vector<int64_t> sizes(port.sizes, port.sizes + port.rank);
  std::ranges::replace(sizes, -1, 1);
  Tensor tensor(port.dtype, sizes);
  if (port.dtype.code == kDLFloat)
    std::ranges::fill(tensor.elements<float>(), 1);
  else
    std::ranges::fill(tensor.elements<int64_t>(), 1);
  return tensor;
}

/// Calls are timed in batches of 100 microseconds or more, next to which the clock costs nothing.
double medianSeconds(auto call, double seconds) {
  std::vector<double> times;
  int64_t batch = 1;
  for (double deadline = now() + seconds; now() < deadline || times.size() < 3;) {
    double start = now();
    for (int64_t i = 0; i < batch; ++i)
      call();
    if (double taken = now() - start; taken < 1e-4)
      batch *= 2;
    else
      times.push_back(taken / static_cast<double>(batch));
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

} // namespace

int main(int argc, char **argv) try {
  if (argc != 4)
    throw std::runtime_error("usage: serving-call FILE THREADS SECONDS");
  double start = now();
  Model model = Model::load(argv[1]);
  Context context(model, {.threads = std::stoi(argv[2])});
  std::vector<Tensor> inputs;
  for (const plait_port &port : model.inputs())
    inputs.push_back(onesFor(port));
  std::vector<Tensor> outputs = context.run(inputs);
  double first = now() - start;
  double warm = medianSeconds([&] { context.runInto(inputs, outputs); }, std::stod(argv[3]));
  std::printf("%g %g\n", first, warm);
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
