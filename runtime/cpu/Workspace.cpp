#include "runtime/cpu/Workspace.h"

#include "runtime/ProcessLock.h"
#include "runtime/cpu/ThreadPool.h"

#include <utility>

namespace plait {
namespace {

constinit Workspace *firstIdle = nullptr;

} // namespace

std::unique_ptr<Workspace, Workspace::GiveBack> Workspace::borrow() {
  auto lock = lockProcess();
  return {firstIdle ? std::exchange(firstIdle, firstIdle->nextIdle) : new Workspace, {}};
}

void Workspace::GiveBack::operator()(Workspace *workspace) const {
  auto lock = lockProcess();
  workspace->nextIdle = std::exchange(firstIdle, workspace);
}

void Workspace::releaseIdle() {
  endIdleWorkers();
  auto lock = lockProcess();
  while (firstIdle)
    delete std::exchange(firstIdle, firstIdle->nextIdle);
}

} // namespace plait
