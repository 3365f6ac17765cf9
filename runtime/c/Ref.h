// Counted references to the objects behind C handles.
#pragma once

#include <atomic>
#include <utility>

namespace plait::c {

/// The base of such an object, which starts with one reference.
struct Counted {
  mutable std::atomic<int64_t> references = 1;
};

template <typename T> class Ref {
public:
  Ref() = default;
  /// Adds a reference.
  explicit Ref(T *object) : object(object) {
    if (object)
      object->references.fetch_add(1, std::memory_order_relaxed);
  }
  /// Takes over the caller's reference.
  static Ref adopt(T *object) {
    Ref ref;
    ref.object = object;
    return ref;
  }

  Ref(const Ref &other) : Ref(other.object) {}
  Ref(Ref &&other) noexcept : object(other.leak()) {}
  Ref &operator=(Ref other) noexcept {
    std::swap(object, other.object);
    return *this;
  }
  ~Ref() {
    if (object && object->references.fetch_sub(1, std::memory_order_acq_rel) == 1)
      delete object;
  }

  /// Hands the reference to the caller.
  T *leak() { return std::exchange(object, nullptr); }

  T *get() const { return object; }
  T *operator->() const { return object; }
  explicit operator bool() const { return object; }

private:
  T *object = nullptr;
};

} // namespace plait::c
