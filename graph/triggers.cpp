#include "graph/triggers.h"

#include <algorithm>

#include <fmt/format.h>

namespace respool {
namespace {

std::string arrival(const Barrier& barrier, const std::string& node) {
  return fmt::format("{}:{}:{}", fmt::join(barrier.from, "+"), barrier.to, node);
}

}  // namespace

Triggers::Triggers(const Graph& graph, Names waiting)
    : graph_(graph), waiting_(std::move_iterator(waiting.begin()), std::move_iterator(waiting.end())) {}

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
  open_full_barriers(false);
  if (!due_.empty() || !sends_.empty()) return;
  open_full_barriers(true);
  for (auto entry = waiting_.begin(); entry != waiting_.end();) {
    if (graph_.find_node(*entry)) {
      due_.insert(waiting_.extract(entry++));
    } else {
      ++entry;
    }
  }
}

std::vector<Task> Triggers::tasks(std::vector<Task> planned, Stamp& stamp) {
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
  if (node != kEnd) (is_deferred(node) ? waiting_ : due_).insert(node);
}

void Triggers::open_full_barriers(bool deferred) {
  for (const Barrier& barrier : graph_.barriers) {
    const auto has_arrived = [&](const std::string& node) {
      return waiting_.contains(arrival(barrier, node));
    };
    if (is_deferred(barrier.to) != deferred || !std::ranges::all_of(barrier.from, has_arrived)) continue;
    for (const std::string& node : barrier.from) waiting_.erase(arrival(barrier, node));
    trigger(barrier.to);
  }
}

bool Triggers::is_deferred(const std::string& node) const {
  const Node* found = graph_.find_node(node);
  return found && found->options.defer;
}

}  // namespace respool
