#pragma once

#include "graph/attempt.h"

// What passes between a subgraph and the task that runs it.
namespace respool {

/// The writes that the subgraph of the attempt's node begins with.
Result<Writes> subgraph_input(const Attempt& attempt);

/// The task's result: the subgraph's command if it sent one, else the whole output in its last `values`.
Result<TaskResult> subgraph_result(const Attempt& attempt, const Channels& values, const Command* command);

/// For a node of the root graph that sent a command to its parent.
Error no_parent_graph(const Node& node);

}  // namespace respool
