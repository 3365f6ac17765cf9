#include "debug/Oracle.h"

#include "debug/Noise.h"
#include "ir/reference/Elements.h"
#include "runtime/Binding.h"
#include "support/Error.h"

#include <cmath>
#include <fmt/ranges.h>

namespace plait {
namespace {

constexpr int kMostSamples = 6;
/// An answer may be this many times as far from the reference as the noisiest sample.
constexpr int kMargin = 3;

struct Measurement {
  Distance distance, size; ///< `size` is that of the expected tensor.
  int64_t worst = 0;       ///< The first element that is unlike, or else the one that differs most.
};

template <typename Number> Measurement measureAs(const Tensor &actual, const Tensor &expected) {
  std::vector<Number> got = reference::read<Number>(actual);
  std::vector<Number> want = reference::read<Number>(expected);
  Measurement result;
  Distance &distance = result.distance;
  long double error = 0, size = 0; // Squares of doubles may overflow a double.
  for (int64_t i = 0; i < std::ssize(got); ++i) {
    auto x = static_cast<double>(got[i]), y = static_cast<double>(want[i]);
    if (std::is_same_v<Number, double> && std::isfinite(x) && std::isfinite(y)) {
      error += static_cast<long double>(x - y) * (x - y);
      size += static_cast<long double>(y) * y;
      result.size.peak = std::max(result.size.peak, std::abs(y));
      if (std::abs(x - y) > distance.peak && distance.unlike == 0)
        result.worst = i;
      distance.peak = std::max(distance.peak, std::abs(x - y));
    } else if (got[i] != want[i] && !(std::isnan(x) && std::isnan(y)) && distance.unlike++ == 0) {
      result.worst = i;
    }
  }
  distance.norm = static_cast<double>(std::sqrt(error));
  result.size.norm = static_cast<double>(std::sqrt(size));
  return result;
}

Measurement measure(const Tensor &actual, const Tensor &expected) {
  return reference::withNumberType(
      actual.dtype(), [&]<typename Number>(Number) { return measureAs<Number>(actual, expected); });
}

/// The relative error that needs no noise to explain it.
double floorOf(DType dtype) { return epsilonOf(dtype) * (isHalf(dtype) ? 1 : 64); }

double ratio(double part, double whole) { return part == 0 ? 0 : part / whole; }

std::string showElement(const Tensor &actual, const Tensor &expected, int64_t position) {
  std::vector<int64_t> index = actual.sizes();
  int64_t rest = position;
  for (int64_t &coordinate : llvm::reverse(index))
    coordinate = std::exchange(rest, rest / coordinate) % coordinate;
  return fmt::format("element {} is {:.7g} instead of {:.7g}", index,
                     reference::read<double>(actual)[position],
                     reference::read<double>(expected)[position]);
}

Comparison compareOne(const Tensor &actual, const Tensor &expected, const Distance &noise,
                      std::optional<double> tolerance) {
  if (describeType(actual) != describeType(expected))
    return {false,
            fmt::format("is {} instead of {}", describeType(actual), describeType(expected))};
  auto [distance, size, worst] = measure(actual, expected);
  double floor = floorOf(actual.dtype());
  Distance allowed =
      tolerance ? Distance{*tolerance * size.norm, HUGE_VAL, 0}
                : Distance{floor * size.norm + kMargin * noise.norm,
                           floor * size.peak + kMargin * noise.peak, kMargin * noise.unlike};
  bool matches = distance.norm <= allowed.norm && distance.peak <= allowed.peak &&
                 distance.unlike <= allowed.unlike;
  std::string text = describeType(actual) + (matches ? " matches" : " differs");
  if (distance.unlike > 0)
    text += fmt::format(", with {} unlike elements (allowed: {})", distance.unlike, allowed.unlike);
  else if (distance.norm > 0)
    text += fmt::format(", with a relative L2 error of {:.2g} (allowed: {:.2g})",
                        ratio(distance.norm, size.norm), ratio(allowed.norm, size.norm));
  else
    text += " exactly";
  return {matches, matches ? text : text + "; " + showElement(actual, expected, worst)};
}

} // namespace

Oracle::Oracle(Run run, std::vector<std::string> names, DType precision,
               std::optional<double> tolerance)
    : run(std::move(run)), names(std::move(names)), precision(precision), tolerance(tolerance),
      noise(this->names.size()) {}

const std::vector<Tensor> &Oracle::reference() {
  if (!exact)
    exact = run([&](mlir::Operation *, llvm::ArrayRef<Tensor> operands, Evaluation evaluate) {
      ++opCount;
      return evaluate(operands);
    });
  return *exact;
}

Comparison Oracle::compare(std::span<const Tensor> outputs) {
  return judge(outputs, llvm::to_vector(llvm::make_pointer_range(reference())));
}

Comparison Oracle::compare(std::span<const Tensor> outputs, const Parameters &expected) {
  return judge(outputs, llvm::map_to_vector(names, [&](const std::string &name) {
                 return expected.contains(name) ? &expected.at(name) : nullptr;
               }));
}

Comparison Oracle::judge(std::span<const Tensor> outputs, llvm::ArrayRef<const Tensor *> expected) {
  if (outputs.size() != names.size())
    return {false, fmt::format("there are {} outputs instead of {}", outputs.size(), names.size())};
  std::vector<std::string> right, wrong;
  do {
    right.clear();
    wrong.clear();
    for (auto [name, output, other, spread] : llvm::zip_equal(names, outputs, expected, noise))
      if (other) {
        auto [matches, text] = compareOne(output, *other, spread, tolerance);
        (matches ? right : wrong).push_back(fmt::format("{}: {}", name, text));
      }
  } while (!wrong.empty() && addSample());
  return {wrong.empty(), fmt::to_string(fmt::join(wrong.empty() ? right : wrong, "\n"))};
}

bool Oracle::addSample() {
  if (tolerance || samples == kMostSamples)
    return false;
  const std::vector<Tensor> &quiet = reference();
  int64_t opsLeft = 4 * opCount + 1000;
  Interceptor noisy = addNoise(samples++, precision);
  try {
    std::vector<Tensor> outputs =
        run([&](mlir::Operation *op, llvm::ArrayRef<Tensor> operands, Evaluation evaluate) {
          if (--opsLeft < 0)
            throw Error("noise keeps a loop from converging");
          return noisy(op, operands, evaluate);
        });
    for (auto [output, other, most] : llvm::zip_equal(outputs, quiet, noise)) {
      Distance distance = measure(output, other).distance;
      most = {std::max(most.norm, distance.norm), std::max(most.peak, distance.peak),
              std::max(most.unlike, distance.unlike)};
    }
  } catch (const Error &) { // NOLINT(bugprone-empty-catch): that, or an index left its range.
  }
  return true;
}

} // namespace plait
