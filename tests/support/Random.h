#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <ranges>

namespace plait::test {

/// Seeded choices.
class Random {
public:
  explicit Random(uint64_t seed) : engine(seed) {}

  uint64_t bits() { return engine(); }
  /// Both ends are included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(bits() % static_cast<uint64_t>(high - low + 1));
  }
  bool oneIn(int64_t count) { return between(1, count) == 1; }
  double normal() { return std::normal_distribution()(engine); }

  template <std::ranges::random_access_range Range> auto pick(const Range &choices) {
    return std::ranges::begin(choices)[between(0, std::ranges::ssize(choices) - 1)];
  }
  template <typename T> T pick(std::initializer_list<T> choices) {
    return pick<std::initializer_list<T>>(choices);
  }
  void shuffle(auto &values) { std::ranges::shuffle(values, engine); }

private:
  std::mt19937_64 engine;
};

} // namespace plait::test
