// The part of the CUDA driver that Plait calls, as a table. The driver is opened at run time, so
// one build serves machines with and without a GPU, and tests can supply another table.
#pragma once

#include <cuda.h>

// The second version, which the header prefers, needs a much later driver than the rest.
#undef cuEventElapsedTime
extern "C" decltype(cuEventElapsedTime_v2) cuEventElapsedTime;

#define PLAIT_DRIVER_FUNCTIONS(X)                                                                  \
  X(cuCtxPopCurrent)                                                                               \
  X(cuCtxPushCurrent)                                                                              \
  X(cuDeviceGet)                                                                                   \
  X(cuDeviceGetAttribute)                                                                          \
  X(cuDevicePrimaryCtxRelease)                                                                     \
  X(cuDevicePrimaryCtxRetain)                                                                      \
  X(cuDriverGetVersion)                                                                            \
  X(cuEventCreate)                                                                                 \
  X(cuEventDestroy)                                                                                \
  X(cuEventElapsedTime)                                                                            \
  X(cuEventRecord)                                                                                 \
  X(cuFuncSetAttribute)                                                                            \
  X(cuGetErrorString)                                                                              \
  X(cuGraphDestroy)                                                                                \
  X(cuGraphExecDestroy)                                                                            \
  X(cuGraphInstantiateWithFlags)                                                                   \
  X(cuGraphLaunch)                                                                                 \
  X(cuInit)                                                                                        \
  X(cuLaunchKernel)                                                                                \
  X(cuMemAlloc)                                                                                    \
  X(cuMemFree)                                                                                     \
  X(cuMemcpy3DAsync)                                                                               \
  X(cuMemcpyDtoDAsync)                                                                             \
  X(cuMemcpyDtoHAsync)                                                                             \
  X(cuMemcpyHtoDAsync)                                                                             \
  X(cuMemsetD8Async)                                                                               \
  X(cuModuleGetFunction)                                                                           \
  X(cuModuleLoadDataEx)                                                                            \
  X(cuModuleUnload)                                                                                \
  X(cuStreamBeginCapture)                                                                          \
  X(cuStreamCreate)                                                                                \
  X(cuStreamDestroy)                                                                               \
  X(cuStreamEndCapture)                                                                            \
  X(cuStreamSynchronize)                                                                           \
  X(cuStreamWaitEvent)

namespace plait::cuda {

struct Driver {
#define PLAIT_DECLARE(name) decltype(&::name) name; // NOLINT(bugprone-macro-parentheses)
  PLAIT_DRIVER_FUNCTIONS(PLAIT_DECLARE)
#undef PLAIT_DECLARE
};

/// Opens a driver, which then stays loaded. Throws Error if it is missing or lacks a function.
Driver openDriver(const char *library = "libcuda.so.1");

/// The machine's driver, opened on first use, or the table that a test has put in its place.
const Driver &systemDriver();
/// `driver` must outlive every use.
void replaceSystemDriver(const Driver &driver);

} // namespace plait::cuda
