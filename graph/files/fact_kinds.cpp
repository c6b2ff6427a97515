#include "graph/files/fact_kinds.h"

#include "graph/nodes/facts.h"
#include "memory/facts/addition.h"
#include "memory/facts/search_options.h"

namespace respool {
namespace {

/// With no id given, it is the run's user.
ScopeTemplate read_scope_template(NodeSource& source) {
  ScopeTemplate scope;
  for (const ScopeKind kind : kScopeKinds) {
    if (source.fields.has(id_field(kind)))
      scope[kind] = source.expressions.text(source.fields, id_field(kind));
  }
  if (scope.empty()) scope[ScopeKind::user] = Template::parse("{{user_id}}").value();
  return scope;
}

}  // namespace

NodeBody read_recall(NodeSource& source) {
  RecallNode node{.scope = read_scope_template(source),
                  .query = source.expressions.text(source.fields, "query"),
                  .search = read_search_options(source.fields, "limit")};
  if (node.query.empty() && std::ranges::find(source.given, "messages") == source.given.end())
    source.fields.refuse("query", R"(is required, since this node is given no "messages")");
  Filter::read(source.fields.child("filter"));  // reports an unknown operator at load
  node.filter = source.expressions.object(source.fields, "filter");
  node.channel = read_channel(source, "", {Reducer::last_value, Reducer::ephemeral}).name;
  return recall_node(std::move(node));
}

NodeBody read_remember(NodeSource& source) {
  Fields& fields = source.fields;
  read_guidance(fields);
  RememberNode node{.scope = read_scope_template(source),
                    .task = guidance_in(fields.json()),
                    .metadata = source.expressions.object(fields, "metadata"),
                    .channel = read_conversation(source, {Reducer::messages}).name,
                    .waits = fields.flag("wait", true)};
  node.task["model"] = fields.text("model");
  node.task["infer"] = fields.flag("infer", true);
  return remember_node(std::move(node));
}

}  // namespace respool
