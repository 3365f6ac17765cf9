#include "passes/PostDominators.h"
#include "passes/Partition.h"
#include "tests/support/Random.h"

#include <gtest/gtest.h>

namespace plait::test {
namespace {

using Graph = std::vector<FlowNode>;

Graph randomFlowGraph(Random &random) {
  Graph graph(random.between(1, 40));
  int64_t last = std::ssize(graph) - 1, reach = random.between(1, 12);
  for (int64_t node = 0; node <= last; ++node) {
    graph[node].isOutput = random.oneIn(15);
    for (int64_t edges = node < last && !random.oneIn(20) ? random.between(1, 4) : 0; edges > 0;
         --edges)
      graph[node].consumers.push_back(
          static_cast<int>(random.between(node + 1, std::min(node + reach, last))));
  }
  return graph;
}

/// Whether a path leads from `start` out of the graph without passing `avoided`.
bool escapes(const Graph &graph, int start, int avoided) {
  std::vector<bool> reached(graph.size());
  reached[start] = true;
  for (int node = start; node < std::ssize(graph); ++node) {
    if (!reached[node] || node == avoided)
      continue;
    if (graph[node].isOutput || graph[node].consumers.empty())
      return true;
    for (int consumer : graph[node].consumers)
      reached[consumer] = true;
  }
  return false;
}

std::optional<int> bruteForcePostDominator(const Graph &graph, int node) {
  for (int candidate = node + 1; candidate < std::ssize(graph); ++candidate)
    if (!escapes(graph, node, candidate))
      return candidate;
  return std::nullopt;
}

TEST(PostDominators, EqualBruteForceOnRandomGraphs) {
  for (uint64_t seed = 0; seed < 500; ++seed) {
    Random random(seed);
    Graph graph = randomFlowGraph(random);
    std::vector<std::optional<int>> found = findPostDominators(graph);
    for (int node = 0; node < std::ssize(graph); ++node)
      ASSERT_EQ(found[node], bruteForcePostDominator(graph, node)) << seed << ", node " << node;
  }
}

/// Node 0 feeds `branches` nodes, all of which but `stray` feed the last node.
void expectInEveryOrder(int branches, std::optional<int> stray, std::optional<int> expected) {
  int join = branches + 1;
  Graph graph(join + 1);
  for (int branch = 1; branch <= branches; ++branch) {
    graph[0].consumers.push_back(branch);
    graph[branch] = branch == stray ? FlowNode{{}, true} : FlowNode{{join}};
  }
  do
    EXPECT_EQ(findPostDominators(graph)[0], expected);
  while (std::ranges::next_permutation(graph[0].consumers).found);
}

TEST(PostDominators, ASplitWithAStrayConsumerHasNoneInAnyOrder) {
  for (int branches = 3; branches <= 5; ++branches)
    for (int stray = 1; stray <= branches; ++stray)
      expectInEveryOrder(branches, stray, std::nullopt);
}

TEST(PostDominators, ASplitWhoseConsumersAllRejoinHasTheJoin) {
  for (int branches = 3; branches <= 5; ++branches)
    expectInEveryOrder(branches, std::nullopt, branches + 1);
}

TEST(Partition, NoSequenceOfMergesMakesACycle) {
  int merges = 0;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    Graph graph = randomFlowGraph(random);
    Partition partition(graph);
    for (int attempt = 0; attempt < 30; ++attempt) {
      std::vector<int> parts = partition.schedule();
      random.shuffle(parts);
      parts.resize(std::min<size_t>(parts.size(), random.between(2, 3)));
      merges += parts.size() > 1 && !partition.merge(parts, [] { return std::nullopt; });

      std::vector<int> order = partition.schedule();
      auto rank = [&](int node) { return std::ranges::find(order, partition.groupOf(node)); };
      for (int node = 0; node < std::ssize(graph); ++node)
        for (int consumer : graph[node].consumers)
          ASSERT_TRUE(rank(node) <= rank(consumer)) << "seed " << seed;
    }
  }
  EXPECT_GT(merges, 1000);
}

} // namespace
} // namespace plait::test
