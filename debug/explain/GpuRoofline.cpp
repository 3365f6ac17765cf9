#include "debug/explain/Description.h"
#include "debug/explain/Roofline.h"
#include "debug/explain/Timing.h"
#include "frontend/array/Ops.h"
#include "ir/Program.h"
#include "runtime/Model.h"

namespace plait {
namespace {

using array::Array;
using array::Graph;

/// Traces a program whose work grows as the square of `side`, or faster.
using Probe = Array (*)(Graph &graph, DType dtype, int64_t side);

Array negation(Graph &graph, DType dtype, int64_t side) {
  return -graph.input("x", dtype, {side, side});
}

/// One kernel of multiply-adds, which reads and writes next to nothing.
Array polynomial(Graph &graph, DType dtype, int64_t side) {
  constexpr int kSteps = 40;
  Array row = graph.input("row", dtype, {side, 1});
  Array value = row + graph.input("column", dtype, {1, side});
  for (int step = 0; step < kSteps; ++step)
    value = value * value + row;
  return sum(value, {1});
}

/// Only a matrix product reaches the tensor cores.
Array matrixProduct(Graph &graph, DType dtype, int64_t side) {
  Array lhs = graph.input("lhs", dtype, {side, side});
  return matmul(lhs, graph.input("rhs", dtype, {side, side}));
}

struct Rates {
  int64_t bytes = 0;
  double bytesPerSecond = 0, flopsPerSecond = 0;
};

Rates timeProbe(const std::shared_ptr<const Model> &model) {
  constexpr int kTimes = 4;
  std::vector<Tensor> inputs;
  for (const Port &port : model->executable().inputs) {
    inputs.emplace_back(port.dtype, std::vector{port.axes[0].size, port.axes[1].size});
    std::ranges::fill(inputs.back().bytes(), std::byte{0});
  }
  Context context(model, 1);
  context.run(inputs, context.run(inputs)); // The second run records the graph.
  Timer timer;
  context.replay(kTimes);
  double seconds = timer.seconds() / kTimes;

  Description description = describeProgram(model->executable());
  int64_t bytes = 0, flops = 0;
  for (const Description::Step &step : description.steps) {
    bytes += step.bytes().constantTerm();
    flops += description.kernels[step.kernel.value_or(0)].flops.constantTerm();
  }
  return {bytes, static_cast<double>(bytes) / seconds, static_cast<double>(flops) / seconds};
}

} // namespace

Roofline measureGpuRoofline(const std::set<DType> &arithmetic,
                            const std::function<Executable(Program)> &compile,
                            const BackendFactory &makeBackend) {
  // A probe grows until it fills the largest GPU, or takes long enough on a slow one.
  auto measure = [&](Probe probe, DType dtype) {
    constexpr int64_t kLargestSide = 8192;
    constexpr double kLongEnough = 2e-3;
    for (int64_t side = 128;; side *= 4) {
      Graph graph;
      Program program = graph.finish({{"y", probe(graph, dtype, side)}});
      Rates rates =
          timeProbe(std::make_shared<const Model>(compile(std::move(program)), makeBackend));
      if (side == kLargestSide ||
          static_cast<double>(rates.bytes) > kLongEnough * rates.bytesPerSecond)
        return rates;
    }
  };
  Roofline roofline;
  Rates moving = measure(negation, DType::F32);
  roofline.bandwidths[moving.bytes] = {moving.bytesPerSecond, moving.bytesPerSecond};
  for (DType dtype : arithmetic)
    roofline.peaks[dtype] =
        measure(isHalf(dtype) ? matrixProduct : polynomial, dtype).flopsPerSecond;
  return roofline;
}

} // namespace plait
