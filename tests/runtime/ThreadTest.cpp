#include "runtime/cpu/ThreadCount.h"
#include "runtime/cpu/ThreadPool.h"
#include "tests/runtime/Fixtures.h"

#include <fstream>
#include <list>
#include <random>
#include <sched.h>

namespace plait {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

/// For each unit, the thread that ran it, as its scratch area tells. -1 if none did, -2 if two did.
std::vector<int> ownersOf(Team &pool, int64_t units, int64_t threads) {
  static std::byte scratch[16];
  pool.setScratch(scratch, 1);
  std::vector<int> owners(units, -1);
  int *first = owners.data();
  auto mark = [](const void *arguments, int64_t begin, int64_t end, void *own) {
    for (int &owner : std::span(*static_cast<int *const *>(arguments) + begin, end - begin))
      owner = owner == -1 ? static_cast<std::byte *>(own) - scratch : -2;
  };
  pool.parallel(mark, static_cast<const void *>(&first), units, threads);
  return owners;
}

TEST(ThreadPool, GivesThreadIRangeI) {
  Team pool(3);
  EXPECT_THAT(ownersOf(pool, 7, 100), ElementsAre(0, 0, 0, 1, 1, 2, 2));
  EXPECT_THAT(ownersOf(pool, 4, 2), ElementsAre(0, 0, 1, 1));
  EXPECT_THAT(ownersOf(pool, 2, 3), ElementsAre(0, 1));
  EXPECT_THAT(ownersOf(pool, 2, 1), ElementsAre(0, 0));
}

TEST(ThreadPool, RunsEachUnitOnceThroughRestsAndChangingTeams) {
  std::mt19937 random(1);
  Team pool(5);
  for (int i = 0; i < 300; ++i) {
    ASSERT_THAT(ownersOf(pool, random() % 20, 1 + random() % 6), testing::Each(testing::Ge(0)));
    if (random() % 4 == 0)
      pool.disband();
    if (random() % 10 == 0) // Around the time when resting workers fall asleep.
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 2000));
  }
}

/// A machine that claims to have `count` processors.
const Processors &machineOf(int count) {
  static std::list<Processors> machines;
  return machines.emplace_back(Processors{Processors::current().mask, count, count});
}

int threadsOf(Team &team) { return ownersOf(team, 100, 100).back() + 1; }

TEST(ThreadPool, NeverLendsWorkersBeyondTheProcessors) {
  const Processors &machine = machineOf(6);
  Team first(6, machine), second(6, machine);
  EXPECT_EQ(threadsOf(first), 6);
  EXPECT_EQ(threadsOf(second), 1); // The first has yet to give workers back.
  EXPECT_EQ(threadsOf(first), 3);
  EXPECT_EQ(threadsOf(second), 3);
}

TEST(ThreadPool, GivesOthersWhatATeamsLimitLeaves) {
  const Processors &machine = machineOf(6);
  Team narrow(1, machine), wide(6, machine);
  EXPECT_EQ(threadsOf(narrow), 1);
  EXPECT_EQ(threadsOf(wide), 5);
}

TEST(ThreadPool, HasAsManyCallersAsProcessorsWorkAlone) {
  const Processors &machine = machineOf(2);
  std::list<Team> teams;
  for (int i = 0; i < 4; ++i)
    threadsOf(teams.emplace_back(2, machine));
  for (Team &team : teams)
    EXPECT_EQ(threadsOf(team), 1);
}

TEST(ThreadPool, GivesTheLastRunningTeamAllProcessorsAgain) {
  const Processors &machine = machineOf(4);
  Team staying(4, machine), leaving(4, machine);
  threadsOf(leaving);
  threadsOf(staying);
  leaving.disband();
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  EXPECT_EQ(threadsOf(staying), 4);
}

void writeFile(const fs::path &path, const char *text) {
  fs::create_directories(path.parent_path());
  std::ofstream(path) << text;
}

TEST(ThreadCount, TakesTheTightestQuotaOfAGroupAndItsAncestors) {
  fs::path root = testFolder();
  writeFile(root / "cpu.max", "max 100000\n");
  writeFile(root / "a/cpu.max", "350000 100000\n");
  writeFile(root / "a/b/cpu.max", "800000 100000\n");
  EXPECT_EQ(cpuQuota(root, "/a/b"), 3);
  EXPECT_EQ(cpuQuota(root, "/"), std::nullopt);
}

TEST(ThreadCount, IsAtLeastOneUnderASmallVersion1Quota) {
  fs::path root = testFolder();
  writeFile(root / "cpu.cfs_quota_us", "50000\n");
  writeFile(root / "cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cpuQuota(root, "/outside/the/container"), 1);
}

TEST(ThreadCount, FollowsTheAffinityMask) {
  std::jthread pinned([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(defaultThreadCount(), 1);
  });
}

} // namespace
} // namespace plait
