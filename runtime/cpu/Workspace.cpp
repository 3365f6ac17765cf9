#include "runtime/cpu/Workspace.h"

#include <mutex>
#include <pthread.h>

namespace plait {
namespace {

struct Shelf {
  std::mutex mutex;
  std::vector<Workspace *> idle;
};

/// It is never destroyed, since other threads may still be running while the process exits.
Shelf &shelf() {
  static Shelf *const instance = [] {
    // A forked child has none of the workers, so it can neither use their pools nor end them.
    pthread_atfork([] { shelf().mutex.lock(); }, [] { shelf().mutex.unlock(); },
                   [] {
                     shelf().idle.clear();
                     shelf().mutex.unlock();
                   });
    return new Shelf;
  }();
  return *instance;
}

Workspace *takeIdle(int threads) {
  std::scoped_lock lock(shelf().mutex);
  std::vector<Workspace *> &idle = shelf().idle;
  for (auto place = idle.end(); place != idle.begin();)
    if (Workspace *workspace = *--place; workspace->pool.size() == threads) {
      idle.erase(place);
      return workspace;
    }
  return nullptr;
}

} // namespace

std::byte *Workspace::Buffer::reserve(int64_t bytes) {
  // Emplacing frees the old memory before it takes the new.
  if (!memory || memory->count() < bytes + abi::kAlignment)
    memory.emplace(DType::U8, std::vector{bytes + abi::kAlignment});
  std::byte *start = memory->bytes().data();
  return start + -reinterpret_cast<uintptr_t>(start) % abi::kAlignment;
}

std::unique_ptr<Workspace, Workspace::GiveBack> Workspace::borrow(int threads) {
  Workspace *idle = takeIdle(threads);
  return {idle ? idle : new Workspace(threads), {}};
}

void Workspace::GiveBack::operator()(Workspace *workspace) const {
  workspace->pool.rest();
  std::scoped_lock lock(shelf().mutex);
  shelf().idle.push_back(workspace);
}

void Workspace::releaseIdle() {
  std::scoped_lock lock(shelf().mutex);
  for (Workspace *workspace : shelf().idle)
    delete workspace;
  shelf().idle.clear();
}

} // namespace plait
