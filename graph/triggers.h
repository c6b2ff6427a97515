#pragma once

#include <set>

#include "events/thread_events.h"
#include "graph/graph.h"

namespace respool {

/// Gathers what the tasks of one step set off, and turns it into the tasks of the next. Arrivals at
/// barriers and deferred nodes may wait for many steps, so they are carried in each checkpoint.
class Triggers {
 public:
  Triggers(const Graph& graph, Names waiting);

  /// The node's plain edges, and the barriers that wait for it.
  void follow_edges_of(const Node& node);
  void add(const std::vector<Target>& targets);
  /// Lets the deferred nodes run if nothing else is due.
  void release_deferred();

  /// The tasks that are due, with `planned` among them, in the order that their writes will apply: nodes
  /// by name, then Sends as they were made.
  std::vector<Task> tasks(std::vector<Task> planned, Stamp& stamp);
  Names waiting() const { return {waiting_.begin(), waiting_.end()}; }

 private:
  void trigger(const std::string& node);
  void open_full_barriers(bool deferred);
  bool is_deferred(const std::string& node) const;

  const Graph& graph_;
  std::set<std::string> waiting_;  // "node" for a deferred node, "a+b:c:a" for a's arrival before c
  std::set<std::string> due_;
  std::vector<Target> sends_;
};

}  // namespace respool
