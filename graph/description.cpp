#include "graph/description.h"

#include "graph/drawing.h"

namespace respool {
namespace {

Json drawn_node(const Graph& graph, const std::string& name, const std::string& prefix) {
  Json node = {{"id", prefix + name}, {"type", "runnable"}, {"data", {{"name", prefix + name}}}};
  const Node* known = graph.find_node(name);
  if (!known || name == kStart) return node;
  const bool before = pauses_at(graph.interrupt_before, name);
  const bool after = pauses_at(graph.interrupt_after, name);
  if (before || after)
    node["metadata"]["__interrupt"] = !after ? "before" : !before ? "after" : "before,after";
  if (known->options.defer) node["metadata"]["defer"] = true;
  return node;
}

void add_drawing(const Graph& graph, std::size_t depth, const std::string& prefix, Json& drawing) {
  const auto opened = [&](const std::string& name) {
    const Node* node = graph.find_node(name);
    return depth > 0 && node ? node->subgraph.get() : nullptr;
  };
  Names names = graph.node_names();
  names.insert(names.begin(), kStart);
  names.emplace_back(kEnd);
  for (const std::string& name : names) {
    if (const Graph* subgraph = opened(name)) {
      add_drawing(*subgraph, depth - 1, prefix + name + ":", drawing);
    } else {
      drawing["nodes"].push_back(drawn_node(graph, name, prefix));
    }
  }
  const auto id = [&](const std::string& name, const char* door) {
    return prefix + name + (opened(name) ? std::string(":") + door : "");
  };
  for (const auto& [from, to, kind] : arrows_of(graph)) {
    drawing["edges"].push_back({{"source", id(from, kEnd)},
                                {"target", id(to, kStart)},
                                {"conditional", kind == ArrowKind::conditional}});
  }
}

/// Front ends know a chat by these members of a message.
Json message_schema() {
  const Json properties = {{"type", {{"enum", {"human", "ai", "system", "tool"}}}},
                           {"content", {{"type", Json::array({"string", "array"})}}},
                           {"id", {{"type", "string"}}}};
  return {{"title", "Message"}, {"type", "object"}, {"properties", properties}};
}

Json channel_schema(const std::string& name, const Channel& channel) {
  Json schema = {{"title", name}};
  if (channel.reducer == Reducer::messages) schema["items"] = message_schema();
  if (channel.reducer == Reducer::messages || channel.reducer == Reducer::append) schema["type"] = "array";
  if (channel.reducer == Reducer::sum) schema["type"] = "number";
  if (channel.reducer == Reducer::merge) schema["type"] = "object";
  if (channel.initial) schema["default"] = channel.initial->to_json();
  return schema;
}

Json schema_of_channels(const Graph& graph, const std::string& title, const Names& names) {
  Json properties = Json::object();
  for (const std::string& name : names) properties[name] = channel_schema(name, graph.channels.at(name));
  return {{"title", title}, {"type", "object"}, {"properties", std::move(properties)}};
}

void add_subgraphs(const Graph& graph, bool recurses, const std::string& prefix, Json& subgraphs) {
  for (const auto& [name, node] : graph.nodes) {
    if (!node.subgraph) continue;
    subgraphs[prefix + name] = schemas_of(*node.subgraph);
    if (recurses) add_subgraphs(*node.subgraph, true, prefix + name + "|", subgraphs);
  }
}

}  // namespace

Json drawing_of(const Graph& graph, std::size_t depth) {
  Json drawing;
  add_drawing(graph, depth, "", drawing);
  return drawing;
}

Json schemas_of(const Graph& graph) {
  Names all;
  for (const auto& [name, channel] : graph.channels) all.push_back(name);
  return {{"graph_id", graph.name},
          {"input_schema", schema_of_channels(graph, graph.name + "_input", graph.input)},
          {"output_schema", schema_of_channels(graph, graph.name + "_output", graph.output)},
          {"state_schema", schema_of_channels(graph, graph.name + "_state", all)},
          {"config_schema", nullptr},
          {"context_schema", nullptr}};
}

Json subgraphs_of(const Graph& graph, bool recurses) {
  Json subgraphs = Json::object();
  add_subgraphs(graph, recurses, "", subgraphs);
  return subgraphs;
}

}  // namespace respool
