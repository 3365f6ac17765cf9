#include "debug/Isolate.h"

#include "runtime/Descriptor.h"
#include "support/Error.h"

#include <array>
#include <csignal>
#include <cstring>
#include <memory>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace plait {
namespace {

/// A finding in memory that the child shares. It is a crash until the child says otherwise.
struct Shared {
  Finding::Symptom symptom = Finding::Symptom::Crash;
  Finding::Kind kind = Finding::Kind::Source;
  std::array<char, 1 << 12> place = {};
  std::array<char, 1 << 16> detail = {};
};

template <size_t Size> void store(std::array<char, Size> &field, std::string_view text) {
  field[text.copy(field.data(), Size - 1)] = 0;
}

[[noreturn]] void runChild(const std::function<Finding(const Blame &)> &work, Shared &shared,
                           unsigned seconds) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  rlimit noCore = {};
  setrlimit(RLIMIT_CORE, &noCore);
  for (int number : {SIGINT, SIGALRM, SIGSEGV, SIGABRT}) // Python may have taken them.
    std::signal(number, SIG_DFL);
  alarm(seconds);
  auto blame = [&](Finding::Kind kind, std::string_view place) {
    shared.kind = kind;
    store(shared.place, place);
  };
  try {
    Finding finding = work(blame);
    blame(finding.kind, finding.place);
    store(shared.detail, finding.detail);
    shared.symptom = finding.symptom;
  } catch (const std::exception &error) {
    store(shared.detail, error.what());
    shared.symptom = Finding::Symptom::Error;
  }
  _exit(0);
}

/// How the child ended, and the last that it printed, such as a failed assertion.
std::string describeDeath(int status, const Descriptor &log) {
  int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (number == SIGINT || number == SIGTERM || number == SIGKILL)
    throw Error("verification was stopped from outside, or ran out of memory");
  std::string words(2000, 0);
  off_t start = std::max<off_t>(lseek(log.get(), 0, SEEK_END) - std::ssize(words), 0);
  words.resize(std::max<ssize_t>(pread(log.get(), words.data(), words.size(), start), 0));
  return words + (number == SIGALRM ? "It does not end"
                  : number != 0     ? strsignal(number)
                                    : fmt::format("It exits with status {}", WEXITSTATUS(status)));
}

} // namespace

Finding isolate(const std::function<Finding(const Blame &)> &work, unsigned seconds) {
  auto failure = [] { return Error("cannot start a process: {}", std::strerror(errno)); };
  Descriptor log(memfd_create("plait-verify", MFD_CLOEXEC));
  void *memory =
      mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (log.get() < 0 || memory == MAP_FAILED)
    throw failure();
  std::shared_ptr<Shared> shared(new (memory) Shared,
                                 [](Shared *map) { munmap(map, sizeof *map); });

  std::fflush(nullptr);
  pid_t child = fork();
  if (child < 0)
    throw failure();
  if (child == 0) {
    dup2(log.get(), STDERR_FILENO);
    runChild(work, *shared, seconds);
  }
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  bool hasCrashed = shared->symptom == Finding::Symptom::Crash;
  return {shared->symptom, shared->kind, shared->place.data(),
          hasCrashed ? describeDeath(status, log) : shared->detail.data()};
}

} // namespace plait
