#include "graph/nodes/extract.h"

#include "graph/nodes/trim.h"

namespace respool {

NodeFunction extract_node(ExtractNode node) {
  return [node = std::move(node)](const State& state, Runtime& runtime) {
    ItemKey item = node.item.resolve(variables_of(state, runtime));
    const List messages = state.list(node.channel);
    if (const auto turn = last_of_type(messages, "human")) {
      runtime.extract({.ns = std::move(item.ns),
                       .key = std::move(item.key),
                       .schema = node.schema,
                       .messages = messages.slice(*turn, messages.size()),
                       .model = node.model});
    }
    return Command();
  };
}

}  // namespace respool
