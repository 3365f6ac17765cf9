#include "frontend/onnx/Schedule.h"

#include "support/Error.h"

#include <queue>
#include <unordered_map>
#include <unordered_set>

namespace plait::importer {
namespace {

/// The names that a node reads, also from within its subgraphs.
void collectReads(const onnx::NodeProto &node, std::vector<std::string_view> &reads) {
  reads.insert(reads.end(), node.input().begin(), node.input().end());
  for (const onnx::AttributeProto &attribute : node.attribute()) {
    std::vector<std::string_view> inner;
    for (const onnx::ValueInfoProto &output : attribute.g().output())
      inner.push_back(output.name());
    std::unordered_set<std::string_view> local;
    for (const onnx::NodeProto &nested : attribute.g().node()) {
      collectReads(nested, inner);
      local.insert(nested.output().begin(), nested.output().end());
    }
    std::ranges::copy_if(inner, std::back_inserter(reads),
                         [&](std::string_view name) { return !local.contains(name); });
  }
}

std::unordered_map<std::string_view, int> findProducers(const NodeList &nodes) {
  std::unordered_map<std::string_view, int> producers;
  for (int i = 0; i < nodes.size(); ++i)
    for (const std::string &name : nodes[i].output())
      if (!name.empty() && !producers.emplace(name, i).second)
        throw Error("two nodes compute the value '{}'", name);
  return producers;
}

struct Task {
  bool isNeeded = false;
  int awaited = 0;
  std::vector<int> readers;
};

/// A task for each node, with the edges between those that `outputs` need.
std::vector<Task> findTasks(const NodeList &nodes, std::span<const std::string> outputs) {
  std::unordered_map<std::string_view, int> producers = findProducers(nodes);
  std::vector<Task> tasks(nodes.size());
  std::vector<int> pending;
  auto need = [&](std::string_view name) -> Task * {
    auto found = producers.find(name);
    if (found == producers.end())
      return nullptr;
    if (!std::exchange(tasks[found->second].isNeeded, true))
      pending.push_back(found->second);
    return &tasks[found->second];
  };
  std::ranges::for_each(outputs, need);
  while (!pending.empty()) {
    int reader = pending.back();
    pending.pop_back();
    std::vector<std::string_view> reads;
    collectReads(nodes[reader], reads);
    for (std::string_view name : reads)
      if (Task *producer = need(name)) {
        producer->readers.push_back(reader);
        ++tasks[reader].awaited;
      }
  }
  return tasks;
}

} // namespace

std::vector<const onnx::NodeProto *> schedule(const NodeList &nodes,
                                              std::span<const std::string> outputs) {
  std::vector<Task> tasks = findTasks(nodes, outputs);
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int i = 0; i < nodes.size(); ++i)
    if (tasks[i].isNeeded && tasks[i].awaited == 0)
      ready.push(i);
  std::vector<const onnx::NodeProto *> order;
  while (!ready.empty()) {
    int next = ready.top();
    ready.pop();
    order.push_back(&nodes[next]);
    for (int reader : tasks[next].readers)
      if (--tasks[reader].awaited == 0)
        ready.push(reader);
  }
  for (int i = 0; i < nodes.size(); ++i)
    if (tasks[i].awaited > 0)
      throw Error("node '{}' lies on or after a cycle", labelOf(nodes[i]));
  return order;
}

std::vector<std::string> outputNamesOf(const onnx::GraphProto &graph) {
  std::vector<std::string> names;
  for (const onnx::ValueInfoProto &output : graph.output())
    names.push_back(output.name());
  return names;
}

std::string labelOf(const onnx::NodeProto &node) {
  auto output = std::ranges::find_if(node.output(), [](auto &name) { return !name.empty(); });
  return node.name().empty() && output != node.output().end() ? *output : node.name();
}

} // namespace plait::importer
