#pragma once

#include <set>

#include "events/thread_events.h"
#include "graph/graph.h"

namespace respool {

/// Gathers what the tasks of one step set off, and turns it into the tasks of the next. Arrivals at
/// barriers and deferred nodes may wait for many steps, so they are carried in each checkpoint. They stay
/// there until their node has had its turn, so that an edit of the state does not lose them.
class Triggers {
 public:
  Triggers(const Graph& graph, Names waiting);

  /// Uses up what made `task` due, now that it has run or is being dropped.
  void consume(const Task& task);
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
  bool is_full(const Barrier& barrier) const;
  bool is_open(const Barrier& barrier) const;
  bool is_deferred(const std::string& node) const;

  const Graph& graph_;
  // "c" for a deferred node, "a+b:c:a" for a's arrival before c, and "c|" or "a+b:c|" once c is released.
  std::set<std::string> waiting_;
  std::set<std::string> due_;
  std::vector<Target> sends_;
};

}  // namespace respool
