// What a compiled program consists of. `explain`, the profile and the viewer all show this.
//
//   std::cout << toText(describeProgram(executable));
#pragma once

#include "ir/Expr.h"
#include "runtime/Binding.h"

namespace plait {

/// Counts are formulas if they depend on sizes that were not given. Names are valid UTF-8.
struct Description {
  struct Type {
    DType dtype = DType::F32;
    Shape shape;
  };

  /// Generated code, which identical calls share.
  struct Kernel {
    std::string name;
    std::string schedule;              ///< In the emitter's words.
    Expr units, threads, scratchBytes; ///< As in codegen/Backend.h.
    Expr flops;                        ///< See debug/explain/Cost.h.
    DType arithmetic = DType::F32;     ///< The type whose peak rate bounds `flops`.
    std::vector<size_t> steps;         ///< Those that call it.
  };

  /// An op that computes. The views that it reads through count as part of it.
  struct Op {
    std::string name;
    Type type;
    std::vector<std::string> sources; ///< Its own come before those of the views.
    std::vector<size_t> producers;    ///< Ops of the same step.
    std::vector<size_t> operands;     ///< Operands of the step.
  };

  /// A result of a step.
  struct Link {
    size_t step, result;
  };

  struct Operand {
    Type type;
    Expr bytes; ///< Those that are read.
    /// Who computes it, and why fusion stopped there. Otherwise it is a named argument or weight.
    std::optional<Link> producer;
    std::string reason, name;
    bool isWeight = false;
  };

  struct Result {
    Type type;
    Expr bytes;       ///< Those that are written.
    size_t op = 0;    ///< The op of the step that computes it.
    std::string name; ///< If the function returns it.
  };

  /// A call of a kernel, or else a branch or loop, which is its one op.
  struct Step {
    std::string function;
    std::optional<size_t> kernel;
    std::vector<std::string> callees;
    std::vector<std::string> sources; ///< Nodes of the model, or lines of a traced function.
    std::vector<Op> ops;
    std::vector<Operand> operands;
    std::vector<Result> results;

    Expr bytes() const;
    Expr weightBytes() const;
  };

  /// Such as `k3_matmul` or `while`.
  const std::string &nameOf(const Step &step) const {
    return step.kernel ? kernels[*step.kernel].name : step.ops.front().name;
  }

  Device device = Device::Cpu;
  std::vector<Kernel> kernels;
  /// Each function's in order, with the bodies of branches and loops before their callers.
  std::vector<Step> steps;
};

/// If there are `inputs`, their sizes take the place of the symbols. Throws Error if they do not
/// fit the model.
Description describeProgram(const Executable &executable, std::span<const Tensor> inputs = {});
Description describeProgram(const Executable &executable, const NamedTensors &inputs);

/// What `plait explain` prints, without and with `--json`.
std::string toText(const Description &description);
std::string toJson(const Description &description);

} // namespace plait
