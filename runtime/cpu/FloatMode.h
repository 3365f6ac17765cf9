#pragma once

#include <cstdint>

namespace plait {

/// While it lives, this thread computes as kernels expect: it rounds to nearest, keeps denormals
/// and traps on nothing. Afterwards the thread has its own mode and exception flags again.
class FloatMode {
public:
  FloatMode() : saved(read()) { change(saved, {kControl, saved.flags}); }
  FloatMode(const FloatMode &) = delete;
  FloatMode &operator=(const FloatMode &) = delete;
  ~FloatMode() { change(read(), saved); }

private:
  struct State {
    uint64_t control, flags;
    bool operator==(const State &) const = default;
  };

  /// Writing costs far more than reading.
  static void change(State from, State to) {
    if (from != to)
      write(to);
  }

#if defined(__x86_64__)
  static constexpr uint64_t kControl = 0x1F80; // MXCSR with every exception masked.
  static constexpr uint32_t kFlagBits = 0x3F;

  static State read() {
    uint32_t word = 0;
    asm volatile("stmxcsr %0" : "=m"(word) : : "memory");
    return {word & ~kFlagBits, word & kFlagBits};
  }
  static void write(State state) {
    auto word = static_cast<uint32_t>(state.control | state.flags);
    asm volatile("ldmxcsr %0" : : "m"(word) : "memory");
  }
#elif defined(__aarch64__)
  static constexpr uint64_t kControl = 0;

  static State read() {
    State state{};
    asm volatile("mrs %0, fpcr\n mrs %1, fpsr" : "=r"(state.control), "=r"(state.flags)::"memory");
    return state;
  }
  static void write(State state) {
    asm volatile("msr fpcr, %0\n msr fpsr, %1" : : "r"(state.control), "r"(state.flags) : "memory");
  }
#endif

  State saved;
};

} // namespace plait
