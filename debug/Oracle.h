// Tells a wrong answer from one that is only rounded differently. No fixed tolerance can: rounding
// moves a layer norm's result by 1e-7, an f16 network's by 1e-3, and an argmax's by a whole index.
// So the interpreter runs the program again with noise, somewhat larger than rounding errors, in
// every inexact op. An answer is right if it is about as near to the reference as those are.
#pragma once

#include "ir/reference/Interpreter.h"

namespace plait {

/// How far one tensor is from another.
struct Distance {
  double norm = 0, peak = 0; ///< The L2 norm and the largest of the differences of finite floats.
  int64_t unlike = 0;        ///< Other elements that differ.
};

struct Comparison {
  bool matches;
  std::string text; ///< A line for each output, or for each one that does not match.
};

class Oracle {
public:
  using Run = std::function<std::vector<Tensor>(const Interceptor &)>;

  /// `precision` is what the operands of f32 contractions may be rounded to. A `tolerance` for the
  /// relative L2 error replaces the noise. It runs nothing until it must.
  Oracle(Run run, std::vector<std::string> names, DType precision, std::optional<double> tolerance);

  const std::vector<Tensor> &reference();

  Comparison compare(std::span<const Tensor> outputs);
  /// With some other answer, by name.
  Comparison compare(std::span<const Tensor> outputs, const Parameters &expected);

private:
  Comparison judge(std::span<const Tensor> outputs, llvm::ArrayRef<const Tensor *> expected);
  bool addSample();

  Run run;
  std::vector<std::string> names;
  DType precision;
  std::optional<double> tolerance;
  std::optional<std::vector<Tensor>> exact;
  int64_t opCount = 0;
  int samples = 0;
  std::vector<Distance> noise; ///< For each output, the largest so far.
};

} // namespace plait
