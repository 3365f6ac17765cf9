// Seeded random graphs, for checking passes and back ends against the interpreter:
//
//   for (uint64_t seed : seeds(100)) {
//     RandomGraph graph = randomGraph(seed);
//     ASSERT_TRUE(graph.check([](Program &program, auto &inputs) { return run(program, inputs);
//     }));
//   }
#pragma once

#include "ir/Program.h"
#include "tests/support/Sample.h"

#include <functional>
#include <gtest/gtest.h>

namespace plait::test {

struct GraphOptions {
  int64_t steps = 12;           ///< At most this many choices, of one or a few ops each.
  int64_t elements = 4096;      ///< About the most that a tensor has.
  bool onlyDoubles = false;     ///< Whether f64 is the only float type that ops compute in.
  DType precision = DType::F32; ///< As in Target. Tolerances allow for it.
  int64_t controlFlow = 0;      ///< At most this many branches and loops, which may nest.
};

/// A valid program, inputs that it accepts, and what it gives for them.
struct RandomGraph {
  using Runner = std::function<std::vector<Tensor>(Program &, const std::vector<Tensor> &inputs)>;

  /// Whether `run`, which may consume the program, gives the expected outputs. A failure shows the
  /// seed and the IR.
  testing::AssertionResult check(const Runner &run);

  uint64_t seed = 0;
  Program program;
  SymbolValues symbols;
  std::vector<Tensor> inputs;
  std::vector<Sample> outputs;
};

/// Graphs use every op that computes, every element type, ranks 0 to 5, and sizes that are empty,
/// symbolic or just off a vector's width.
RandomGraph randomGraph(uint64_t seed, const GraphOptions &options = {});

/// The seeds from 0 to `count - 1`, or those that PLAIT_SEEDS names: `17` or `1000..1999`.
std::vector<uint64_t> seeds(uint64_t count);

} // namespace plait::test
