#pragma once

#include <unistd.h>

namespace plait {

/// Owns a file descriptor, or the -1 of a failed call.
class Descriptor {
public:
  explicit Descriptor(int number) : number(number) {}
  Descriptor(const Descriptor &) = delete;
  Descriptor &operator=(const Descriptor &) = delete;
  ~Descriptor() {
    if (number >= 0)
      close(number);
  }

  int get() const { return number; }

private:
  int number;
};

} // namespace plait
