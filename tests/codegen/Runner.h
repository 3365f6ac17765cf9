#pragma once

#include "api/Compile.h"
#include "runtime/Model.h"

namespace plait::test {

/// Compiles a program and runs it, as `RandomGraph::check` asks.
struct Runner {
  std::vector<Tensor> operator()(Program &program, const std::vector<Tensor> &inputs) const {
    auto model =
        std::make_shared<const Model>(compile(std::move(program), target, options), backend);
    return Context(model, threads).run(inputs);
  }

  Target target = Target::host();
  CompileOptions options = {};
  BackendFactory backend = createBackend;
  int threads = 3; ///< Divides few amounts of work evenly.
};

} // namespace plait::test
