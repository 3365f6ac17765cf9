// Fourier transforms along the last axis, and what goes with them in processing signals.
#pragma once

#include "frontend/array/Array.h"

namespace plait::array {

struct Complex {
  Array real;
  std::optional<Array> imaginary = {}; ///< Absent if it is zero.
};

/// The first `bins` frequencies of `x`, which is cut or padded with zeros to `length`.
Complex dft(const Complex &x, const Expr &length, const Expr &bins);
Complex inverseDft(const Complex &x, const Expr &length);
/// The real signal of that length whose first frequencies are `x`.
Array inverseRealDft(const Complex &x, const Expr &length);

/// [.., frames, length]: the stretches that start `step` apart.
Array frames(Array x, const Expr &length, const Expr &step);

/// The sum of `terms[k] * cos(2 pi k i / n)`, in f64, where n is `size`, or one less unless it is
/// `periodic`.
Array cosineWindow(Graph &graph, const Expr &size, bool periodic, const std::vector<double> &terms);

/// [length / 2 + 1, bands], in f64: triangles on the mel scale between two frequencies, with their
/// corners rounded down to whole bins of a transform of that length.
Array melFilters(const Expr &bands, const Expr &length, Array sampleRate, Array low, Array high);

} // namespace plait::array
