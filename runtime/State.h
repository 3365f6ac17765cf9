#pragma once

#include "runtime/Backend.h"

#include <optional>

namespace plait {

/// What a context keeps from one run for the next. See `Executable::states`.
class State {
public:
  explicit State(const Executable &executable);

  /// Adds its lengths to the `sizes` that the inputs have given. Throws Error if those differ from
  /// its own.
  void bind(std::span<int64_t> sizes) const;
  /// The tensors for a run at these sizes. They are both its last inputs and its last outputs.
  std::span<const TensorView> open(std::span<const int64_t> sizes, const Backend &backend,
                                   Backend::Queue &queue);
  /// After a run that has succeeded. `planned` has the new sizes of each state's axes.
  void advance(std::span<const int64_t> planned);
  void reset();

private:
  struct Held {
    std::vector<int64_t> sizes;
    std::vector<size_t> symbols; ///< For each axis that varies.
    std::optional<SharedTensor> tensor;
  };

  const Executable &executable;
  std::vector<Held> held;
  std::vector<TensorView> views;
  bool isFresh = true;
};

} // namespace plait
