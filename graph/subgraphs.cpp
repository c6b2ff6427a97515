#include "graph/subgraphs.h"

#include <fmt/format.h>

#include "graph/reducers.h"

namespace respool {

Result<Writes> subgraph_input(const Attempt& attempt) {
  const Graph& subgraph = *attempt.node->subgraph;
  Stamp ids(attempt.now, hash_uuid(attempt.task.text));
  if (attempt.arg) return to_input_writes(subgraph, json_of(attempt.arg), ids);
  return to_writes(subgraph, *attempt.graph, input_of(attempt).channels(), subgraph.input, ids);
}

Result<TaskResult> subgraph_result(const Attempt& attempt, const Channels& values, const Command* command) {
  const Graph& subgraph = *attempt.node->subgraph;
  Stamp ids(attempt.now, hash_uuid(attempt.task.text + "/output"));
  if (command) return to_result(*attempt.graph, command->update, command->go_to, ids);
  RESPOOL_TRY(writes, to_writes(*attempt.graph, subgraph, values, subgraph.output, ids));
  return TaskResult{std::move(writes)};
}

Error no_parent_graph(const Node& node) {
  return {Code::invalid_update,
          fmt::format("node \"{}\" sent a command to a parent graph, and has none", node.name)};
}

}  // namespace respool
