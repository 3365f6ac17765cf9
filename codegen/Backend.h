// What a back end gets and gives.
#pragma once

#include "ir/Dialect.h"
#include "support/Target.h"

namespace plait {

/// Receives generated text under a file name such as `k3_matmul.ll` or `kernels.ptx`. It may be
/// called from several threads at once.
using CodeObserver = std::function<void(const std::string &name, std::string_view text)>;

/// A distinct kernel. Its parameters are as codegen/Evaluator.h describes.
struct Kernel {
  std::string name;
  KernelOp op;
  ArrayRef<std::string> symbols;
};

/// How to run a kernel, in terms of the model's symbols. See runtime/Abi.h.
struct Launch {
  Expr units = 0;        ///< Units of work on a CPU, and blocks on a GPU.
  Expr threads = 1;      ///< The most that are worth using on a CPU, and those of a block on a GPU.
  Expr scratchBytes = 0; ///< For each thread of a CPU, and dynamic shared memory on a GPU.
  std::string schedule;  ///< What the emitter chose, in words.

  /// Adds a clause to `schedule`.
  template <typename... Args> void describe(fmt::format_string<Args...> text, Args &&...args) {
    schedule += (schedule.empty() ? "" : "; ") + fmt::format(text, std::forward<Args>(args)...);
  }
};

struct KernelCode {
  std::vector<Launch> launches;        ///< One for each kernel.
  std::vector<std::string> objects;    ///< ELF objects to link into the host code.
  std::vector<std::string> deviceCode; ///< For a GPU, a module for each kernel.
};

using KernelBackend =
    std::function<KernelCode(ArrayRef<Kernel>, const Target &, const CodeObserver &)>;

} // namespace plait
