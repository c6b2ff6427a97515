#include "graph/triggers.h"

#include <algorithm>

#include <fmt/format.h>

namespace respool {
namespace {

std::string barrier_name(const Barrier& barrier) {
  return fmt::format("{}:{}", fmt::join(barrier.from, "+"), barrier.to);
}

std::string arrival(const Barrier& barrier, const std::string& node) {
  return barrier_name(barrier) + ":" + node;
}

std::string released(const std::string& name) { return name + "|"; }

}  // namespace

Triggers::Triggers(const Graph& graph, Names waiting)
    : graph_(graph), waiting_(std::move_iterator(waiting.begin()), std::move_iterator(waiting.end())) {}

void Triggers::consume(const Task& task) {
  if (task.arg || waiting_.empty()) return;
  waiting_.erase(released(task.node));
  for (const Barrier& barrier : graph_.barriers) {
    if (barrier.to != task.node || !is_open(barrier)) continue;
    waiting_.erase(released(barrier_name(barrier)));
    for (const std::string& node : barrier.from) waiting_.erase(arrival(barrier, node));
  }
}

void Triggers::follow_edges_of(const Node& node) {
  for (const std::string& to : node.edges) trigger(to);
  for (const Barrier& barrier : graph_.barriers) {
    if (std::ranges::find(barrier.from, node.name) != barrier.from.end())
      waiting_.insert(arrival(barrier, node.name));
  }
}

void Triggers::add(const std::vector<Target>& targets) {
  for (const Target& target : targets) target.arg ? sends_.push_back(target) : trigger(target.node);
}

void Triggers::release_deferred() {
  if (waiting_.empty() || !due_.empty() || !sends_.empty()) return;
  const auto lets_through = [this](const Barrier& barrier) {
    return barrier.to != kEnd && !is_deferred(barrier.to) && is_full(barrier);
  };
  if (std::ranges::any_of(graph_.barriers, lets_through)) return;
  for (const Barrier& barrier : graph_.barriers) {
    if (is_full(barrier)) waiting_.insert(released(barrier_name(barrier)));
  }
  for (const std::string& entry : waiting()) {
    if (!graph_.find_node(entry)) continue;
    waiting_.erase(entry);
    waiting_.insert(released(entry));
  }
}

std::vector<Task> Triggers::tasks(std::vector<Task> planned, Stamp& stamp) {
  for (const Barrier& barrier : graph_.barriers) {
    if (barrier.to != kEnd && is_open(barrier)) due_.insert(barrier.to);
  }
  for (const std::string& entry : waiting_) {
    std::string node = entry.substr(0, entry.size() - 1);
    if (entry == released(node) && graph_.find_node(node)) due_.insert(std::move(node));
  }
  for (const Task& task : planned) {
    if (!task.arg) due_.erase(task.node);
  }
  const bool was_empty = planned.empty();
  for (const std::string& node : due_) planned.push_back({{stamp.uuid()}, node});
  for (Target& send : sends_) planned.push_back({{stamp.uuid()}, std::move(send.node), std::move(send.arg)});
  const auto earlier = [](const Task& a, const Task& b) { return !a.arg && (b.arg || a.node < b.node); };
  if (!was_empty) std::ranges::stable_sort(planned, earlier);
  return planned;
}

void Triggers::trigger(const std::string& node) {
  if (is_deferred(node)) {
    waiting_.erase(released(node));
    waiting_.insert(node);
  } else if (node != kEnd) {
    due_.insert(node);
  }
}

bool Triggers::is_full(const Barrier& barrier) const {
  return std::ranges::all_of(
      barrier.from, [&](const std::string& node) { return waiting_.contains(arrival(barrier, node)); });
}

bool Triggers::is_open(const Barrier& barrier) const {
  return is_deferred(barrier.to) ? waiting_.contains(released(barrier_name(barrier))) : is_full(barrier);
}

bool Triggers::is_deferred(const std::string& node) const {
  const Node* found = graph_.find_node(node);
  return found && found->options.defer;
}

}  // namespace respool
