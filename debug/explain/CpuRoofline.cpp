#include "debug/explain/Roofline.h"
#include "debug/explain/Timing.h"

#include <algorithm>
#include <future>

namespace plait {
namespace {

template <int bytes> using Vector [[gnu::vector_size(bytes)]] = float;

/// Returns the operations that it did. Twelve chains hide the latency of any processor's FMAs.
template <int bytes> [[gnu::always_inline]] inline double multiplyAndAdd() {
  constexpr int kChains = 12, kSteps = 1 << 14;
  static volatile float opaque = 0.5;
  Vector<bytes> factor = Vector<bytes>{} + opaque, chains[kChains];
  for (auto &chain : chains)
    chain = factor + opaque;
  for (int step = 0; step < kSteps; ++step)
#pragma unroll
    for (auto &chain : chains)
      chain = chain * factor + factor;
  for (auto chain : chains) [[maybe_unused]]
    volatile auto kept = chain;
  return 2.0 * kChains * kSteps * bytes / sizeof(float);
}

/// Returns the bytes that it moved. A core fetches several streams faster than one.
template <int bytes, bool writes>
[[gnu::always_inline]] inline double sweep(std::span<std::byte> buffer) {
  constexpr size_t kStreams = 4, kLeastBytes = 1 << 20, kLine = kCacheLine / bytes;
  auto *vectors = reinterpret_cast<volatile Vector<bytes> *>(buffer.data());
  size_t length = buffer.size() / kCacheLine / kStreams * kLine;
  size_t rounds = (kLeastBytes - 1) / buffer.size() + 1;
  for (size_t round = 0; round < rounds; ++round)
    for (size_t i = 0; i < length; i += kLine)
#pragma unroll
      for (size_t part = 0; part < kStreams * kLine; ++part) {
        volatile Vector<bytes> &place = vectors[part / kLine * length + i + part % kLine];
        Vector<bytes> value = place;
        if (writes)
          place = value;
      }
  return static_cast<double>((writes ? 2 : 1) * rounds * length * kStreams * bytes);
}

enum class Probe : uint8_t { Arithmetic, Reading, Updating };

template <int bytes>
[[gnu::always_inline]] inline double runProbe(Probe probe, std::span<std::byte> buffer) {
  if (probe == Probe::Arithmetic)
    return multiplyAndAdd<bytes>();
  return probe == Probe::Reading ? sweep<bytes, false>(buffer) : sweep<bytes, true>(buffer);
}

[[gnu::target("arch=x86-64-v3")]] double runWithAvx2(Probe probe, std::span<std::byte> buffer) {
  return runProbe<32>(probe, buffer);
}

[[gnu::target("arch=x86-64-v4"), clang::min_vector_width(512)]] double
runWithAvx512(Probe probe, std::span<std::byte> buffer) {
  return runProbe<64>(probe, buffer);
}

/// The sum of the threads' rates, each on its share of `buffer`, in the best of a few trials. They
/// all count work until the same moment, so sharing a core does not flatter them.
double measure(Probe probe, int threads, std::span<std::byte> buffer, double seconds) {
  constexpr int kTrials = 3;
  auto run = runsHere(Isa::Avx512) ? runWithAvx512 : runWithAvx2;
  size_t share = buffer.size() / threads / kCacheLine * kCacheLine;
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    Timer timer;
    auto work = [&](int thread) {
      double done = 0;
      do
        done += run(probe, buffer.subspan(thread * share, share));
      while (timer.seconds() < seconds);
      return done / timer.seconds();
    };
    std::vector<std::future<double>> others;
    for (int thread = 1; thread < threads; ++thread)
      others.push_back(std::async(std::launch::async, work, thread));
    double rate = work(0);
    for (std::future<double> &other : others)
      rate += other.get();
    best = std::max(best, rate);
  }
  return best;
}

} // namespace

Roofline::Bandwidth Roofline::bandwidthOver(int64_t bytes) const {
  Bandwidth best = memory();
  for (auto [size, bandwidth] : bandwidths)
    if (2 * size > bytes)
      best = {std::max(best.reading, bandwidth.reading),
              std::max(best.updating, bandwidth.updating)};
  return best;
}

Roofline measureCpuRoofline(int threads) {
  constexpr int64_t kSmallestShare = 16 << 10, kLargest = 512 << 20;
  constexpr double kArithmeticSeconds = 0.03, kSweepSeconds = 0.005;
  Roofline roofline;
  double peak = measure(Probe::Arithmetic, threads, {}, kArithmeticSeconds);
  roofline.peaks = {{DType::F32, peak}, {DType::F64, peak / 2}};

  Tensor memory(DType::U8, {kLargest});
  std::ranges::fill(memory.bytes(), std::byte{1});
  for (int64_t bytes = kLargest; bytes == kLargest || bytes >= kSmallestShare * threads;
       bytes /= 2) {
    std::span<std::byte> buffer = memory.bytes().first(bytes);
    roofline.bandwidths[bytes] = {measure(Probe::Reading, threads, buffer, kSweepSeconds),
                                  measure(Probe::Updating, threads, buffer, kSweepSeconds)};
  }
  return roofline;
}

} // namespace plait
