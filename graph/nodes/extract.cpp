#include "graph/nodes/extract.h"

namespace respool {

NodeFunction extract_node(ExtractNode node) {
  return [node = std::move(node)](const State& state, Runtime& runtime) {
    ItemKey item = node.item.resolve(variables_of(state, runtime));
    Json task = node.task;
    if (!item.key.empty()) task["key"] = item.key;
    runtime.submit({.ns = std::move(item.ns),
                    .task = std::move(task),
                    .messages = state.list(node.channel),
                    .waits = node.waits});
    return Command();
  };
}

}  // namespace respool
