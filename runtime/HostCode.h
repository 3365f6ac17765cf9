#pragma once

#include "runtime/Abi.h"
#include "runtime/Executable.h"

namespace plait {

/// An executable's host code, loaded into this process.
class HostCode {
public:
  /// The code must be for this processor, as `chooseAlternative` sees to.
  explicit HostCode(const Executable &executable);

  /// The address of an exported function. Throws Error if there is none.
  template <typename Pointer> Pointer function(const char *name) const {
    return reinterpret_cast<Pointer>(lookUp(name));
  }

private:
  void *lookUp(const char *name) const;

  std::unique_ptr<void, int (*)(void *)> library;
};

} // namespace plait
