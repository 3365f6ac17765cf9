// The part of running a model that depends on the device: memory, copies, and starting kernels.
#pragma once

#include "runtime/Abi.h"
#include "runtime/Executable.h"
#include "runtime/StridedCopy.h"
#include "runtime/TensorView.h"

#include <algorithm>
#include <functional>

namespace plait {

/// One call of a model, already checked and planned. Its tensors on the host are dense and aligned.
struct Job {
  abi::MainFunction main;
  std::span<int64_t> sizes;
  std::span<const TensorView> inputs, outputs;
  int64_t arenaBytes, scratchBytes;
  void *stream; ///< The caller's, for tensors on a GPU.
  abi::Services services;
};

/// How a job ended.
struct Outcome {
  int64_t verdict; ///< What `Job::main` returned.
  abi::Status status;
};

/// Notes when a device reaches points in a run, for profilers.
class Stopwatch {
public:
  virtual ~Stopwatch() = default;
  /// During a run: marks the end of the work so far.
  virtual void mark() = 0;
  /// After it: the seconds from the first mark to each. It forgets them.
  virtual std::vector<double> take() = 0;
};

/// A model's weights and kernels on a device. Threads share it.
class Backend {
public:
  /// What one context owns on the device. It does not outlive its backend.
  class Queue {
  public:
    virtual ~Queue() = default;
    /// Builds an `abi::Call`, runs `job.main` on it and waits for the outputs. It allocates only
    /// for a job that needs more memory than all before it.
    virtual Outcome run(const Job &job) = 0;
    /// Runs the last job's kernels again on the inputs that the device already holds, and waits.
    /// Returns false unless it has recorded them, which a GPU does when a job comes a second time.
    virtual bool replay(int /*times*/) { return false; }
    /// Null if the host's clock will do. Otherwise the queue records no runs from now on.
    virtual std::unique_ptr<Stopwatch> createStopwatch() { return nullptr; }

    /// During a run: grows the scratch of the kernels that are yet to start.
    virtual void reserveScratch(int64_t /*bytes*/) {}
    /// Between runs: these work on the device's memory, and wait until they are done. The
    /// defaults are for a device that is the host.
    virtual void clear(const TensorView &dense) {
      std::fill_n(dense.data, dense.bytes(), std::byte{});
    }
    virtual void copyOut(std::byte *dense, const TensorView &to) {
      copyStridedOnHost(to, dense, Direction::FromDense);
    }
  };

  virtual ~Backend() = default;
  virtual std::unique_ptr<Queue> createQueue(int threads) const = 0;
  /// A row-major tensor on the device, which may outlive the backend.
  virtual SharedTensor allocate(DType dtype, std::span<const int64_t> sizes) const = 0;
};

/// The executable outlives the backend that is made for it.
using BackendFactory = std::function<std::unique_ptr<Backend>(const Executable &)>;

/// The backend for the executable's device. Throws Error if this machine has no such device.
std::unique_ptr<Backend> createBackend(const Executable &executable);

/// A row-major tensor whose elements are not initialized.
SharedTensor allocateTensor(DType dtype, std::span<const int64_t> sizes, Device device);

} // namespace plait
