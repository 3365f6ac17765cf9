#pragma once

#include "support/SourceWeights.h"
#include "support/Target.h"
#include "support/Tensor.h"

#include <string>
#include <vector>

namespace plait {

/// An axis in a model's signature.
struct Axis {
  /// The size, or -1 if it is not fixed.
  int64_t size = -1;
  /// If it is not fixed: for an input one of `Executable::symbols`; for an output a formula to
  /// show.
  std::string symbol;
};

/// An input or output of a model.
struct Port {
  std::string name;
  DType dtype = DType::F32;
  std::vector<Axis> axes;
  /// For an input: the number of the output that may be written over it, or -1.
  int64_t tiedOutput = -1;
  /// For an output whose sizes depend on data: the last of the symbols that it waits for, or -1.
  int64_t lateSymbol = -1;

  bool isLate() const { return lateSymbol >= 0; }
};

/// A place where the code calls a function that it is given at load.
struct CallbackSite {
  std::string name, config;
  std::vector<Port> inputs, outputs;
};

/// Everything that the compiler hands to the runtime: the contents of a `.plait` file.
struct Executable {
  Device device = Device::Cpu;
  Isa isa = Isa::Avx2;       ///< What the host code needs.
  int computeCapability = 0; ///< What the device code needs.

  std::vector<Port> inputs, outputs;
  /// What a context keeps from one run for the next. One that is tied starts as zeros and is
  /// updated in place. Any other is a length: it has the shape [n, 0], and n starts as 0.
  std::vector<Port> states;
  std::vector<CallbackSite> callbacks;
  /// The sizes that vary between calls: axes of inputs and states, and then those that a run finds.
  std::vector<std::string> symbols;
  /// What the code can report. See runtime/Abi.h.
  std::vector<std::string> messages;

  std::string hostCode;                ///< An ELF shared object.
  std::vector<std::string> deviceCode; ///< For a GPU, the PTX of each kernel.
  std::vector<std::string> kernels;    ///< The names of the distinct kernels.

  /// One that has yet to be supplied has a type, and null for its elements. See runtime/Weights.h.
  std::vector<Tensor> weights;
  /// For each weight: the name of one of `sources` or of an output of `preparation`, or else empty.
  std::vector<std::string> weightNames;
  SourceWeights sources;
  /// None or one: CPU code without inputs, which makes packed and folded weights from `sources`.
  std::vector<Executable> preparation;

  /// The same model for other instruction sets. See runtime/Alternatives.h.
  std::vector<Executable> alternatives;

  int64_t opCount = 0;     ///< Ops in the imported graph.
  int64_t launchCount = 0; ///< Kernel calls in one run.
  int64_t arenaBytes = -1; ///< What a run needs, or -1 if that depends on `symbols`.
  /// The final IR as MLIR bytecode, for debug/explain. The runtime does not read it.
  std::string debugInfo;
};

} // namespace plait
