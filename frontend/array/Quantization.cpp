#include "frontend/array/Quantization.h"

#include "frontend/array/Call.h"
#include "frontend/array/Ops.h"

#include <algorithm>

namespace plait::array {
namespace {

/// Exporters write one zero for each channel even where all are alike. Passes cannot read weights,
/// and choose a faster kernel if they see that.
Array mergeEqual(Array zeros, bool isOfWeights) {
  constexpr int64_t kMostChannels = 1 << 18;
  auto isLong = [](const Expr &size) { return size != 1; };
  if (!isOfWeights || std::ranges::count_if(zeros.shape(), isLong) > 1 ||
      zeros.count().constant().value_or(0) == 0 || zeros.count().constantTerm() > kMostChannels)
    return zeros;
  try {
    std::vector<Expr> all = zeros.graph().elements(zeros);
    if (std::ranges::count(all, all.front()) < std::ssize(all))
      return zeros;
    return broadcastTo(astype(sizeScalar(zeros.graph(), all.front()), zeros.dtype()),
                       zeros.shape());
  } catch (const Error &) { // They are not known until the run.
    return zeros;
  }
}

} // namespace

Array dequantize(Array codes, Array scales, Array zeros, int64_t bits) {
  return codes.graph().emit(
      "dequantize", {codes, scales, mergeEqual(zeros, zeros.count() != 1 || parameterKeyOf(codes))},
      {{"bits", bits}});
}

} // namespace plait::array
