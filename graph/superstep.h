#pragma once

#include <span>

#include "graph/graph.h"
#include "graph/thread.h"

// Which checkpoint follows which. Each function returns one whose id, run and labels the caller's
// Placement gives; steps are numbered as LangGraph numbers them.
namespace respool {

/// Where a new checkpoint goes, and whose it is.
struct Placement {
  const Thread& thread;
  Stamp& stamp;
  std::string ns;
  RunId run;
  Blob labels;
  std::vector<CheckpointRef> parents;
  std::int64_t stop = 0;
  bool hidden = false;
};

/// The result of a node that counts toward the next step.
struct Contribution {
  const Node* node;
  const TaskResult* result;
};

/// The last step that a run may take if it begins at `base`, which is null on an empty thread.
std::int64_t last_step_from(const Checkpoint* base, std::int64_t recursion_limit);

/// Takes in a run's input. Its one task is "__start__", and the unfinished tasks of `base` are dropped.
CheckpointSaved input_checkpoint(const Graph& graph, const Checkpoint* base, Writes input,
                                 const Placement& place);

/// A child of `base` that is about to take the same step afresh.
CheckpointSaved fork_checkpoint(const Checkpoint& base, const Placement& place);

/// Ends the step of `base`, all of whose tasks have finished: reduces their writes and plans the next.
Result<CheckpointSaved> loop_checkpoint(const Graph& graph, const Checkpoint& base, const Placement& place);

/// Ends the step of `base` with edits, made after the writes of the tasks that had finished. Without a
/// node to make them as, the unfinished tasks are dropped and nothing takes their place.
Result<CheckpointSaved> update_checkpoint(const Graph& graph, const Checkpoint* base,
                                          std::span<const Contribution> edits, const Placement& place);

/// Applies a command's update and destinations to the step that `base` is about to take.
Result<CheckpointAmended> amend(const Graph& graph, const Checkpoint& base, const TaskResult& command,
                                Stamp& stamp);

/// The values of `checkpoint` with the writes of its finished tasks, as far as they can be reduced.
Channels values_so_far(const Graph& graph, const Checkpoint& checkpoint);

/// Fails with `graph_changed` if a task that is due at `checkpoint`, or in a subgraph, has no node.
Result<> check_can_resume(const Graph& graph, const Thread& thread, const Checkpoint& checkpoint);

}  // namespace respool
