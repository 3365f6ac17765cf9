#include "tools/cli/Compare.h"

#include "ir/reference/Elements.h"
#include "runtime/Files.h"
#include "support/Error.h"

#include <cmath>
#include <ranges>

namespace plait {
namespace {

double relativeError(const std::string &name, const Tensor &output, const Tensor &expected) {
  std::vector<double> got = reference::read<double>(output);
  std::vector<double> want = reference::read<double>(expected);
  long double error = 0, norm = 0; // Squares of doubles may overflow a double.
  for (size_t i = 0; i < got.size(); ++i) {
    if (std::isfinite(got[i]) && std::isfinite(want[i])) {
      long double exact = want[i];
      error += (got[i] - exact) * (got[i] - exact);
      norm += exact * exact;
    } else if (got[i] != want[i] && !(std::isnan(got[i]) && std::isnan(want[i]))) {
      throw Error("element {} of output '{}' is {}, but {} was expected", i, name, got[i], want[i]);
    }
  }
  return error == 0 ? 0 : static_cast<double>(std::sqrt(error / norm));
}

void checkOutput(const std::string &name, const Tensor &output, const Tensor &expected,
                 double tolerance) {
  std::string type = describeType(output);
  if (type != describeType(expected))
    throw Error("output '{}' is {}, but {} was expected", name, type, describeType(expected));
  if (!isFloat(output.dtype())) {
    if (asChars(output.bytes()) != asChars(expected.bytes()))
      throw Error("output '{}' does not have the expected elements", name);
    return fmt::println("{}: {} matches exactly", name, type);
  }
  double error = relativeError(name, output, expected);
  if (error > tolerance)
    throw Error("output '{}' has a relative L2 error of {:.2g}, over the tolerance of {:g}", name,
                error, tolerance);
  fmt::println("{}: {} matches, with a relative L2 error of {:.2g}", name, type, error);
}

} // namespace

void checkOutputs(const NamedTensors &outputs, const NamedTensors &expected, double tolerance) {
  for (const std::string &name : std::views::keys(expected))
    if (!outputs.contains(name))
      throw Error("the expected array '{}' is not an output of the model", name);
  for (const auto &[name, output] : outputs) {
    if (!expected.contains(name))
      throw Error("there is no expected array for output '{}'", name);
    checkOutput(name, output, expected.at(name), tolerance);
  }
}

} // namespace plait
