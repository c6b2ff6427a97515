#pragma once

#include <memory>

#include "graph/run/scope.h"
#include "graph/superstep.h"

namespace respool {

/// Why `run` does not take the step that begins at `checkpoint`; none if it does.
std::optional<Stopped> stop_before_step(const Graph& graph, const RunSpec& run, const Thread& thread,
                                        const Checkpoint& checkpoint);

/// Takes the supersteps of one graph or subgraph from its latest checkpoint, until none is due or one
/// cannot finish. All that it knows is in the thread, so starting, resuming and recovering are the same.
class GraphRun : public std::enable_shared_from_this<GraphRun> {
 public:
  struct Place {
    std::string ns;
    std::vector<CheckpointRef> parents;
  };

  /// If the namespace is empty, `input` starts it. `done` is not called once `cancellation` is requested.
  static void start(RunScope& scope, const Graph& graph, Place place, std::optional<Writes> input,
                    std::stop_token cancellation, std::function<void(Stopped)> done);

  GraphRun(RunScope& scope, const Graph& graph, Place place, std::stop_token cancellation,
           std::function<void(Stopped)> done);

 private:
  void begin(std::optional<Writes> input);
  void schedule_step();
  void open_step();
  void on_task_stopped(Stopped stopped);
  void close_step();

  const Checkpoint& latest() const { return *scope_.host.thread().latest(place_.ns); }
  Placement placement() const;

  RunScope& scope_;
  const Graph& graph_;
  Place place_;
  std::stop_token cancellation_;
  std::function<void(Stopped)> done_;
  std::int64_t stop_ = 0;
  std::size_t open_tasks_ = 0;
  Stopped step_;  // the gravest way in which a task of this step has stopped
};

}  // namespace respool
