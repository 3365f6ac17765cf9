// A short transform is a product with a matrix of roots of unity. A long one is cut into two sets
// of shorter ones (Cooley and Tukey). A length that has no factors, or is symbolic, becomes a
// convolution (Bluestein), which is done by transforms of a length that has them.
#include "frontend/array/Fourier.h"

#include "frontend/array/Ops.h"

#include <bit>
#include <cmath>
#include <numbers>

namespace plait::array {
namespace {

/// Up to here the matrix fits in L2, and one product is quicker than several passes.
constexpr int64_t kLongestProduct = 512;

Complex map(const Complex &x, const std::function<Array(Array)> &apply) {
  return {apply(x.real), x.imaginary ? std::optional(apply(*x.imaginary)) : std::nullopt};
}

Complex conjugate(const Complex &x) {
  return {x.real, x.imaginary ? std::optional(-*x.imaginary) : std::nullopt};
}

/// `b` has an imaginary part.
Complex times(const Complex &a, const Complex &b, const std::function<Array(Array, Array)> &by) {
  Array real = by(a.real, b.real), imaginary = by(a.real, *b.imaginary);
  if (!a.imaginary)
    return {real, imaginary};
  return {real - by(*a.imaginary, *b.imaginary), imaginary + by(*a.imaginary, b.real)};
}

/// exp(-2 pi i `powers` / `n`), with exact zeros.
Complex rootsOfUnity(Array powers, const Expr &n, DType dtype) {
  powers = fmod(powers, n);
  Array angles = astype(powers, DType::F64) * (-2 * std::numbers::pi) / n;
  return {astype(where(equal(fmod(powers * 4, 2 * n), n), 0, cos(angles)), dtype),
          astype(where(equal(fmod(powers * 2, n), 0), 0, sin(angles)), dtype)};
}

/// The same for the products of the coordinates of a matrix.
Complex rootMatrix(Array like, const Shape &shape, const Expr &n) {
  return rootsOfUnity(coordinates(like.graph(), shape, 0) * coordinates(like.graph(), shape, 1), n,
                      like.dtype());
}

Complex withLength(const Complex &x, const Expr &length) {
  return map(x, [&](Array part) {
    Padding padding{Shape(part.rank(), 0), Shape(part.rank(), 0)};
    padding.high.back() = length - part.size(-1);
    return withSize(pad(part, padding, scalar(part.graph(), 0, part.dtype())), -1, length);
  });
}

Complex byProduct(const Complex &x, const Expr &bins) {
  const Expr &n = x.real.size(-1);
  return times(x, rootMatrix(x.real, {n, bins}, n), matmul);
}

using Transform = std::function<Complex(const Complex &)>;

Complex byFactors(const Complex &x, const Expr &rows, const Expr &columns, const Transform &each) {
  auto swapped = [](Array part) { return swapAxes(part, -1, -2); };
  Complex y =
      each(map(x, [&](Array part) { return swapped(unflatten(part, -1, {rows, columns})); }));
  y = each(map(times(y, rootMatrix(x.real, {columns, rows}, rows * columns), multiply), swapped));
  return map(y, [&](Array part) { return reshape(swapped(part), x.real.shape()); });
}

/// `padded` is at least twice the length, and `each` transforms that many elements.
Complex byConvolution(const Complex &x, const Expr &padded, const Transform &each) {
  const Expr &n = x.real.size(-1);
  Array i = arange(x.real.graph(), padded), distance = minimum(i, padded - i);
  Complex chirp = rootsOfUnity(square(arange(x.real.graph(), n)), 2 * n, x.real.dtype());
  Complex filter = conjugate(rootsOfUnity(square(distance), 2 * n, x.real.dtype()));
  Complex spectrum = each(withLength(times(x, chirp, multiply), padded));
  Complex sums = conjugate(each(conjugate(times(spectrum, each(filter), multiply))));
  sums = map(sums, [&](Array part) { return narrow(part, -1, 0, n) / padded; });
  return times(sums, chirp, multiply);
}

Complex transform(const Complex &x) {
  const Expr &size = x.real.size(-1);
  if (!size.constant()) {
    Array twice = astype(sizeScalar(x.real.graph(), 2 * size), DType::F64);
    Expr side = sizeFrom(astype(ceil(sqrt(twice)), DType::I64));
    auto dense = [&](const Complex &y) { return byProduct(y, side); };
    return byConvolution(x, side * side,
                         [&](const Complex &y) { return byFactors(y, side, side, dense); });
  }
  int64_t n = size.constantTerm();
  if (n <= kLongestProduct)
    return byProduct(x, n);
  for (auto factor = static_cast<int64_t>(std::sqrt(n)); factor > 1; --factor)
    if (n % factor == 0)
      return byFactors(x, factor, n / factor, transform);
  return byConvolution(x, static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * n)), transform);
}

} // namespace

Complex dft(const Complex &x, const Expr &length, const Expr &bins) {
  x.real.graph().require(length - 1, "a Fourier transform needs at least one element");
  Complex signal = withLength(map(x, widen), length);
  Complex y = provablyAtMost(length, kLongestProduct) ? byProduct(signal, bins) : transform(signal);
  return map(y, [&](Array part) { return astype(narrow(part, -1, 0, bins), x.real.dtype()); });
}

Complex inverseDft(const Complex &x, const Expr &length) {
  return map(conjugate(dft(conjugate(map(x, widen)), length, length)),
             [&](Array part) { return astype(part / length, x.real.dtype()); });
}

// Each frequency but the first and the middle one also stands for its mirror image.
Array inverseRealDft(const Complex &x, const Expr &length) {
  Expr bins = floorDiv(length, 2) + 1;
  Array isSingle = equal(fmod(arange(x.real.graph(), bins) * 2, length), 0);
  auto doubled = [&](Array part) { return where(isSingle, part, part * 2); };
  return astype(inverseDft(map(withLength(map(x, widen), bins), doubled), length).real,
                x.real.dtype());
}

Array frames(Array x, const Expr &length, const Expr &step) {
  Graph &graph = x.graph();
  graph.require(step - 1, "the step between frames must be positive");
  graph.require(x.size(-1) - length, "the signal is shorter than a frame");
  Shape shape{floorDiv(x.size(-1) - length, step) + 1, length};
  return take(x, coordinates(graph, shape, 0) * step + coordinates(graph, shape, 1), -1);
}

Array cosineWindow(Graph &graph, const Expr &size, bool periodic,
                   const std::vector<double> &terms) {
  Array angles =
      astype(arange(graph, size), DType::F64) * (2 * std::numbers::pi) / (size - int{!periodic});
  Array total = full(graph, {size}, terms.at(0), DType::F64);
  for (size_t k = 1; k < terms.size(); ++k)
    total = total + cos(angles * k) * terms[k];
  return total;
}

Array melFilters(const Expr &bands, const Expr &length, Array sampleRate, Array low, Array high) {
  constexpr double kCornerHertz = 700;
  Graph &graph = low.graph();
  auto toMel = [](Array hertz) { return log1p(astype(hertz, DType::F64) / kCornerHertz); };
  auto corners = [&](int64_t shift) {
    Array mel = (arange(graph, bands) + shift) * ((toMel(high) - toMel(low)) / (bands + 2));
    return floor(expm1(mel + toMel(low)) * kCornerHertz * (length + 1) / sampleRate);
  };
  Array left = corners(0), middle = corners(1), right = corners(2);
  Array bin = expandDims(arange(graph, floorDiv(length, 2) + 1), {1});
  Array slope =
      where(less(bin, middle), (bin - left) / (middle - left), (right - bin) / (right - middle));
  return where(equal(bin, middle), 1, maximum(slope, 0));
}

} // namespace plait::array
