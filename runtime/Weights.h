// Gives compiled code its weights:
//
//   Executable executable = loadExecutable("model.plait");
//   Model model(withWeights(std::move(executable), readSafetensors("tuned.safetensors")));
#pragma once

#include "runtime/Binding.h"

namespace plait {

/// The executable for this machine alone, with `weights` in place of any that it had. It keeps no
/// reference to their memory. Throws Error as `checkWeights` and `chooseAlternative` do.
Executable withWeights(Executable executable, const NamedTensors &weights);

/// The executable with the code for this machine in front. Throws Error if there is none, or if it
/// lacks weights.
Executable readyToRun(Executable executable);

/// The code alone, which needs `withWeights` to run.
Executable withoutWeights(Executable executable);

bool hasWeights(const Executable &executable);

/// Throws Error, naming each offender, unless `weights` has every listed weight and no unknown one,
/// all of the right type and shape, and leaves those that are built into the code as they were.
void checkWeights(const SourceWeights &sources, const NamedTensors &weights);

/// Runs the executable's preparation on weights that have been checked, and fills in its own. It
/// shares those that need no preparing. Its alternatives stay as they are.
void bindWeights(Executable &executable, NamedTensors weights);

/// Such as `f32[768]`, with a remark if it is built into the code.
std::string describeType(const SourceWeight &source);

/// What stands for a weight until it is supplied.
inline Tensor absentWeight(DType dtype, std::vector<int64_t> sizes) {
  return {dtype, std::move(sizes), nullptr};
}
inline bool isAbsent(const Tensor &weight) { return !weight.bytes().data() && weight.count() > 0; }

/// The same elements in aligned memory of their own.
Tensor copyTensor(const Tensor &tensor);

} // namespace plait
