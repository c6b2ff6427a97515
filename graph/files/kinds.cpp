#include "graph/files/kinds.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "events/limits.h"
#include "graph/files/fact_kinds.h"
#include "graph/files/store_kinds.h"
#include "graph/nodes/extract.h"
#include "graph/nodes/model.h"
#include "graph/nodes/tools.h"
#include "memory/extraction/document_task.h"

namespace respool {
namespace {

using enum Reducer;

Names names_of(const Reducers& channels) {
  Names names;
  for (const auto& [name, reducer] : channels) names.push_back(name);
  return names;
}

Budget read_budget(Fields trim) {
  const auto limit = [&](std::string_view key) -> std::size_t {
    return trim.has(key) ? trim.integer(key, 1, 1, std::numeric_limits<int>::max()) : Budget::kUnlimited;
  };
  const Budget budget{limit("messages"), limit("tokens")};
  trim.refuse_unknown();
  return budget;
}

/// The rest of a model node that has a `schema`, whose document goes to the channel `output`.
NodeBody read_structured(NodeSource& source, ModelNode node) {
  Fields& fields = source.fields;
  if (!node.tools.empty()) fields.refuse("tools", "cannot go with a schema");
  if (node.prompt.empty()) {
    const Sink conversation = read_conversation(source, {messages, append});
    node.channel = conversation.name;
    node.reducer = conversation.reducer;
  }
  auto rules = std::make_shared<ExtractorRules>(ExtractorRules{.types = read_document_types(fields)});
  rules->max_attempts = fields.integer("max_attempts", 3, 1, kMaxExtractorAttempts);
  const Sink output = read_channel(source, "", {last_value, ephemeral, append, merge}, "output");
  return [node = std::move(node), rules = SharedRules(rules), output](const State& state, Runtime& runtime) {
    return output.take(ask_for_document(runtime, model_request(node, state, runtime), *rules));
  };
}

NodeBody read_model(NodeSource& source) {
  Fields& fields = source.fields;
  ModelNode node;
  node.memory = source.expressions.memory(fields);
  node.system = source.expressions.text(fields, "system");
  node.prompt = source.expressions.text(fields, "prompt");
  node.model = fields.text("model");
  node.tools = fields.texts("tools");
  node.parameters = fields.object("parameters");
  node.trim = read_budget(fields.child("trim"));
  if (fields.has("schema")) return read_structured(source, std::move(node));
  const Sink channel = node.prompt.empty()
                           ? read_conversation(source, {messages, append})
                           : read_channel(source, "messages", {messages, append, last_value, ephemeral});
  if (!node.tools.empty() && channel.reducer != messages) {
    fields.refuse("tools", "need a channel with the messages reducer, to keep the calls in");
  }
  node.channel = channel.name;
  node.reducer = channel.reducer;
  return model_node(std::move(node));
}

NodeBody read_tools(NodeSource& source) {
  Names tools = source.fields.texts("tools");
  if (tools.empty()) source.fields.refuse("tools", "is required: list the tools that this node may call");
  return tools_node(std::move(tools), read_conversation(source, {messages}).name);
}

Expression read_writes(NodeSource& source, std::string_view key) {
  Fields table = source.fields.child(key);
  for (const std::string& name : table.keys()) {
    check_known(table, name, "channel", name, names_of(source.channels));
  }
  return source.expressions.object(source.fields, key);
}

NodeBody read_set(NodeSource& source) {
  const MemoryItems memory = source.expressions.memory(source.fields);
  const Expression values = read_writes(source, "values");
  const Expression replacements = read_writes(source, "overwrite");
  Fields replaced = source.fields.child("overwrite");
  for (const std::string& name : replaced.keys()) {
    const auto channel = source.channels.find(name);
    if (channel != source.channels.end() && (channel->second == last_value || channel->second == ephemeral)) {
      replaced.refuse(name, "has no reducer to skip; put it in \"values\"");
    }
    if (source.fields.object("values").contains(name)) replaced.refuse(name, "is also in \"values\"");
  }
  return [=](const State& state, Runtime& runtime) {
    const Lookup variables = variables_of(state, runtime, memory);
    Command command{.update = values(variables)};
    Json overwritten = replacements(variables);
    for (const auto& item : overwritten.items())
      command.update[item.key()] = overwrite(std::move(item.value()));
    return command;
  };
}

Json read_reply(const Result<std::string>& reply, const std::string& tool, bool as_text) {
  if (!reply) throw NodeError(reply.error());
  if (as_text) return *reply;
  Result<Json> parsed = parse_json(*reply);
  if (parsed) return std::move(*parsed);
  throw NodeError(
      {Code::tool_failed,
       fmt::format(R"(the reply of tool "{}" is not JSON; set reply = "text" to keep it as text)", tool)});
}

NodeBody read_http(NodeSource& source) {
  const MemoryItems memory = source.expressions.memory(source.fields);
  const std::string tool = source.fields.required_text("tool");
  const Expression arguments = source.expressions.object(source.fields, "arguments");
  const bool as_text = source.fields.choice("reply", {"json", "text"}) == 1;
  std::optional<Sink> channel;
  if (source.fields.has("channel"))
    channel = read_channel(source, "", {last_value, ephemeral, append, sum, merge});
  return [=](const State& state, Runtime& runtime) {
    runtime.tools({tool});  // throws, naming the nearest, if the settings lack it
    const auto replies = runtime.call_tools({{tool, arguments(variables_of(state, runtime, memory))}});
    Json reply = read_reply(replies.front(), tool, as_text || !channel);
    return channel ? channel->take(std::move(reply)) : Command();
  };
}

NodeBody read_interrupt(NodeSource& source) {
  const MemoryItems memory = source.expressions.memory(source.fields);
  if (!source.fields.has("question")) source.fields.refuse("question", "is required");
  const Expression question = source.expressions.value(source.fields, "question");
  const Sink channel = read_channel(source, "", {last_value, ephemeral, append, messages, sum, merge});
  return [=](const State& state, Runtime& runtime) {
    return channel.take(runtime.interrupt(question(variables_of(state, runtime, memory))));
  };
}

NodeBody read_subgraph(NodeSource& source) {
  const std::string name = source.fields.required_text("graph");
  if (!source.fields.status()) return {};
  Result<Graph> graph = source.find_subgraph(name);
  if (graph) return std::move(*graph);
  source.fields.refuse("graph", "cannot be loaded: " + graph.error().message);
  return {};
}

NodeBody read_extract(NodeSource& source) {
  Fields& fields = source.fields;
  ExtractNode node{.item = fields.has("key") ? source.expressions.address(fields)
                                             : ItemAddress{.ns = source.expressions.labels(fields)},
                   .channel = read_conversation(source, {messages}).name,
                   .waits = fields.flag("wait", true)};
  // What a declared extractor lacks or gets wrong is known only once the settings are.
  if (!fields.has("extractor")) read_document_task(fields);
  for (const std::string_view key : kDocumentTaskKeys) {
    if (fields.has(key)) node.task[key] = fields.any(key);
  }
  return extract_node(std::move(node));
}

struct Kind {
  std::string_view name;
  NodeBody (*read)(NodeSource&);
};

constexpr auto kKinds = std::to_array<Kind>({
    {"model", read_model},
    {"tools", read_tools},
    {"set", read_set},
    {"http", read_http},
    {"interrupt", read_interrupt},
    {"subgraph", read_subgraph},
    {"extract", read_extract},
    {"read", read_store_read},
    {"search", read_store_search},
    {"write", read_store_write},
    {"recall", read_recall},
    {"remember", read_remember},
});

}  // namespace

Sink read_channel(NodeSource& source, std::string_view fallback, std::initializer_list<Reducer> usable,
                  std::string_view key) {
  const std::string name = source.fields.text(key, fallback);
  if (name.empty()) source.fields.refuse(key, "is required");
  check_known(source.fields, key, "channel", name, names_of(source.channels));
  const auto found = source.channels.find(name);
  if (found == source.channels.end()) return {};
  if (std::ranges::find(usable, found->second) == usable.end()) {
    Names reducers;
    for (const Reducer reducer : usable) reducers.emplace_back(name_of(reducer));
    source.fields.refuse(key, fmt::format("names \"{}\", whose reducer is {}; this node needs: {}", name,
                                          name_of(found->second), fmt::join(reducers, ", ")));
  }
  return {name, found->second};
}

Sink read_conversation(NodeSource& source, std::initializer_list<Reducer> usable) {
  Sink channel = read_channel(source, "messages", usable);
  if (std::ranges::find(source.given, channel.name) == source.given.end()) {
    source.fields.refuse("channel",
                         fmt::format("names \"{}\", which this node is not given; see its \"reads\", "
                                     "or the \"with\" of the route to it",
                                     channel.name));
  }
  return channel;
}

NodeBody read_node_body(NodeSource source) {
  Names names;
  for (const Kind& kind : kKinds) names.emplace_back(kind.name);
  if (const auto index = source.fields.choice("kind", names)) return kKinds.at(*index).read(source);
  source.fields.refuse("kind", fmt::format("is required; use one of: {}", fmt::join(names, ", ")));
  return {};
}

}  // namespace respool
