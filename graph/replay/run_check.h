#pragma once

#include <set>

#include "graph/replay/findings.h"
#include "graph/run/scope.h"
#include "graph/superstep.h"

namespace respool {

/// Checks the events of one run against today's graph. Each is made again, by the code that a live run
/// uses, from the thread as it stood just before it. So the log decides the order of parallel tasks, retries
/// and cancellations, and a difference in one step does not spill into the next.
class RunCheck {
 public:
  /// `thread` is folded by the caller, who applies each event after it has been checked.
  RunCheck(const Thread& thread, const Graph& graph, const RunSpec& run,
           std::shared_ptr<const RunContext> context, std::vector<Finding>& findings)
      : thread_(thread), graph_(graph), run_(run), context_(std::move(context)), findings_(findings) {}

  const RunId& run() const { return run_.id; }

  /// Returns an event to apply in place of `event`, if there is one: a task with today's destinations.
  std::optional<ThreadEvent> check(const ThreadEvent& event, Time time);

 private:
  /// A task where today's graph has its node.
  struct Place {
    const Graph& graph;
    const Checkpoint& checkpoint;
    const Task& task;
    const Node& node;
  };

  /// The ways in which a graph can have stopped, all equally grave; none if it would go on.
  using Stops = std::vector<Stopped>;

  void on(const CheckpointSaved& saved);
  void on(const CheckpointAmended& amended);
  void on(const EffectRecorded& recorded);
  void on(const TaskFinished& finished);
  void on(const TaskPaused& paused);
  void on(const TaskFailed& failed);
  void on(const RunEnded& ended);
  template <class Other>
  void on(const Other& /*event*/) {}

  void check_input(const Graph& graph, const Checkpoint* base, const CheckpointSaved& saved);
  void check_step(const Graph& graph, const Checkpoint& base, const CheckpointSaved& saved);
  void check_opening(const Graph& graph, const Checkpoint& checkpoint);
  /// Returns today's ending if it is the same.
  std::optional<Ending> check_task(const TaskRef& task, const Ending& recorded);
  /// For a task that was stopped from outside, of which only the calls so far are known.
  void check_calls_so_far(const TaskRef& task);

  /// How the task can end today. None if that is unknown, for a reason that has been reported.
  std::vector<Ending> endings_of(const Place& place);
  std::vector<Ending> endings_of_subgraph(const Place& place);
  /// Runs the node, and checks the calls that have been recorded since it last ended.
  std::optional<Ending> run_again(const Place& place, const Attempt& attempt);
  Stops stops_at(const Graph& graph, const Checkpoint& checkpoint);
  Stops stops_of_task(const Place& place);

  std::optional<Place> place_of(const TaskRef& task);
  Attempt attempt_at(const Place& place) const;
  Placement placement_after(const Checkpoint& checkpoint);
  /// Returns whether there was anything to report. A step keeps only its first difference.
  bool report(const Checkpoint* at, std::optional<Finding> finding, const std::string& node = {});

  struct OpenTask {
    TaskRef task;
    std::set<EffectKey> calls;
  };

  const Thread& thread_;
  const Graph& graph_;
  const RunSpec& run_;
  std::shared_ptr<const RunContext> context_;
  std::vector<Finding>& findings_;
  Stamp stamp_{{}, {}};
  std::map<TaskId, OpenTask> open_tasks_;  // with calls that no ending has accounted for yet
  std::map<const Checkpoint*, std::map<TaskId, std::size_t>> open_steps_;  // each task's index in `next`
  std::set<const Checkpoint*> reported_;
  std::optional<ThreadEvent> substitute_;
  bool has_begun_ = false;
};

}  // namespace respool
