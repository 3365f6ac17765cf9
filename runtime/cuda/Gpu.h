#pragma once

#include "runtime/StridedCopy.h"
#include "runtime/cuda/Driver.h"

#include <functional>
#include <memory>
#include <span>
#include <string>

namespace plait::cuda {

/// A handle of the driver's that is destroyed with this.
template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

/// The primary context of the first visible GPU, which other libraries in the process share. It
/// outlives what it creates. Its methods need a `Scope`, and throw Error if the driver refuses.
class Gpu {
public:
  /// Throws Error unless there is a GPU that can run code for `computeCapability`.
  explicit Gpu(const Driver &driver, int computeCapability = 0);
  Gpu(const Gpu &) = delete;
  Gpu &operator=(const Gpu &) = delete;
  ~Gpu() { driver.cuDevicePrimaryCtxRelease(device); }

  /// Makes the context this thread's current one for a while.
  class Scope {
  public:
    explicit Scope(const Gpu &gpu);
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope();

  private:
    const Driver &driver;
    bool isPushed; // If it is not, the calls in the scope fail and say why.
  };

  /// `action` completes "cannot ...".
  void check(CUresult result, std::string_view action) const;

  /// Null for no bytes.
  Owned<void *> allocate(size_t bytes) const;
  Owned<CUstream> createStream() const;
  /// The point that `stream` has been filled up to.
  Owned<CUevent> mark(CUstream stream, unsigned flags = CU_EVENT_DISABLE_TIMING) const;
  /// Holds back what is put on `stream` from now on, until `event` is reached.
  void await(CUevent event, CUstream stream) const;
  /// Has the driver compile a module of PTX.
  Owned<CUmodule> load(const std::string &code) const;
  /// A kernel that may use all the shared memory that a block can have.
  CUfunction findKernel(CUmodule module, const std::string &name) const;
  /// What `enqueue` puts on `stream`, as a graph and not yet run.
  Owned<CUgraphExec> capture(CUstream stream, const std::function<void()> &enqueue) const;

  void upload(void *to, std::span<const std::byte> from, CUstream stream) const;
  void download(std::span<std::byte> to, const void *from, CUstream stream) const;
  void copy(void *to, const void *from, size_t bytes, CUstream stream) const;
  /// As `plait::copyStrided`, with both sides on the GPU.
  void copyStrided(const TensorView &view, void *dense, Direction direction, CUstream stream) const;
  void synchronize(CUstream stream) const;
  void clear(void *memory, size_t bytes, CUstream stream) const;

  const Driver driver;

private:
  int attribute(CUdevice_attribute which) const;
  template <typename Handle, typename Destroy>
  Owned<Handle> own(Handle handle, Destroy destroy) const;

  CUdevice device = 0;
  CUcontext context = nullptr;
};

/// A row-major tensor on the GPU, which it keeps open.
SharedTensor allocateTensor(std::shared_ptr<const Gpu> gpu, DType dtype,
                            std::span<const int64_t> sizes);

} // namespace plait::cuda
