#include "graph/nodes/facts.h"

#include "graph/messages.h"
#include "graph/nodes/trim.h"
#include "memory/facts/fact.h"

namespace respool {
namespace {

Scope resolve_scope(const ScopeTemplate& ids, const Lookup& variables) {
  Json given;
  for (const auto& [kind, id] : ids) given[id_field(kind)] = render_filled(id, variables);
  Fields fields(given);
  Scope scope = read_scope(fields);
  if (!fields.status()) throw NodeError(fields.status().error());
  return scope;
}

std::string last_question(const List& messages) {
  const auto last = last_of_type(messages, "human");
  return last ? text_of(json_of(messages.at(*last))) : "";
}

/// A prompt has no use for the rest, and the channel is stored with every turn.
Json recalled(const Json& item) {
  Json memory = brief_memory_json(fact_of(item["key"], item["value"]), text_member(item, "created_at"),
                                  text_member(item, "updated_at"));
  if (item.contains("score")) memory["score"] = item["score"];
  return memory;
}

}  // namespace

NodeFunction recall_node(RecallNode node) {
  return [node = std::move(node)](const State& state, Runtime& runtime) {
    const Lookup variables = variables_of(state, runtime);
    SearchFacts search = node.search;
    search.query = node.query.empty() ? last_question(state.list("messages")) : node.query.render(variables);
    search.threshold = search.threshold.value_or(0);
    const Scope scope = resolve_scope(node.scope, variables);
    search.filter = scope.json();
    // Otherwise an agent's own facts would come with those of every user who has talked to it.
    search.ns = scope.owner().ns();
    if (const Json more = node.filter ? node.filter(variables) : Json(); !more.empty())
      search.filter["$and"].push_back(more);
    const Json found = runtime.store(std::move(search));
    Command command;
    Json& memories = command.update[node.channel] = Json::array();
    for (const Json& item : found["items"]) memories.push_back(recalled(item));
    return command;
  };
}

NodeFunction remember_node(RememberNode node) {
  return [node = std::move(node)](const State& state, Runtime& runtime) {
    const Lookup variables = variables_of(state, runtime);
    const Scope scope = resolve_scope(node.scope, variables);
    Json task = scope.json();
    if (node.task.is_object()) task.update(node.task);
    if (node.metadata) task["metadata"] = node.metadata(variables);
    runtime.submit({.ns = scope.owner().ns(),
                    .kind = JobKind::facts,
                    .task = std::move(task),
                    .messages = state.list(node.channel),
                    .waits = node.waits});
    return Command();
  };
}

}  // namespace respool
