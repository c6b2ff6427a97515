#pragma once

#include "graph/graph.h"
#include "graph/thread.h"

// Where a run stops of its own accord. The run decides by these, and its stream is derived by the same.
namespace respool {

/// Whether `run` makes a static pause at `checkpoint`. It holds only the run that reached it; the next goes
/// on.
bool pauses_at(const Graph& graph, const Checkpoint& checkpoint, const RunSpec& run);

/// The last step that the recursion limit allows `run`, when it stands at `checkpoint`.
std::int64_t last_step_of(const Checkpoint& checkpoint, const RunSpec& run);

}  // namespace respool
