#include "graph/builder.h"

#include <algorithm>

#include <fmt/format.h>

#include "events/fields.h"
#include "events/limits.h"

namespace respool {
namespace {

std::optional<Value> empty_value(Reducer reducer) {
  switch (reducer) {
    case Reducer::append:
    case Reducer::messages: return Value::of(List());
    case Reducer::sum: return Value::of(Json(0));
    case Reducer::merge: return Value::of(Json::object());
    default: return std::nullopt;
  }
}

Result<> check_known(const Names& given, const Names& known, std::string_view user, std::string_view kind) {
  for (const std::string& name : given) {
    if (std::ranges::find(known, name) != known.end()) continue;
    return fail(Code::invalid_argument,
                fmt::format("{} names the unknown {} \"{}\"{}", user, kind, name, hint(name, known)));
  }
  return {};
}

Names with(Names names, const char* extra) {
  names.emplace_back(extra);
  return names;
}

Names channel_names(const Graph& graph) {
  Names names;
  for (const auto& [name, channel] : graph.channels) names.push_back(name);
  return names;
}

Result<> check_can_be_named(const std::string& name) {
  RESPOOL_CHECK(check_name("a node's name", name, kMaxIdBytes));
  if (name.starts_with("__") || name == "*" || name.find_first_of(":|\r\n") != std::string::npos) {
    return fail(
        Code::invalid_argument,
        fmt::format("a node cannot be called \"{}\": names do not start with __ or hold : or |", name));
  }
  return {};
}

Result<> check_references(const Graph& graph) {
  const Names channels = channel_names(graph);
  const Names nodes = graph.node_names();
  const Names ends = with(nodes, kEnd);
  RESPOOL_CHECK(check_known(graph.input, channels, "the input", "channel"));
  RESPOOL_CHECK(check_known(graph.output, channels, "the output", "channel"));
  RESPOOL_CHECK(check_known(graph.interrupt_before, with(nodes, "*"), "interrupt_before", "node"));
  RESPOOL_CHECK(check_known(graph.interrupt_after, with(nodes, "*"), "interrupt_after", "node"));
  for (const auto& [name, node] : graph.nodes) {
    const std::string user = fmt::format("node \"{}\"", name);
    RESPOOL_CHECK(check_known(*node.options.reads, channels, user, "channel"));
    RESPOOL_CHECK(check_known(node.options.destinations, ends, user, "node"));
    RESPOOL_CHECK(check_known(node.edges, ends, "an edge from " + user, "node"));
    for (const ConditionalEdge& edge : node.conditional_edges) {
      RESPOOL_CHECK(check_known(edge.destinations, ends, "a conditional edge from " + user, "node"));
    }
  }
  for (const Barrier& barrier : graph.barriers) {
    RESPOOL_CHECK(check_known(barrier.from, nodes, "a barrier", "node"));
    RESPOOL_CHECK(check_known({barrier.to}, ends, "a barrier", "node"));
  }
  return {};
}

std::string hash_of_shape(const Graph& graph) {
  std::string shape;
  for (const auto& [name, channel] : graph.channels)
    shape += fmt::format("{}={};", name, name_of(channel.reducer));
  for (const auto& [name, node] : graph.nodes) {
    shape += fmt::format("{}>{}?{}@{};", name, fmt::join(node.edges, ","), node.conditional_edges.size(),
                         node.subgraph ? node.subgraph->version : "");
  }
  for (const Barrier& barrier : graph.barriers)
    shape += fmt::format("{}>{};", fmt::join(barrier.from, "+"), barrier.to);
  return format_uuid(hash_uuid(shape)).substr(0, 8);
}

}  // namespace

GraphBuilder& GraphBuilder::version(std::string version) {
  graph_.version = std::move(version);
  return *this;
}

GraphBuilder& GraphBuilder::channel(const std::string& name, Reducer reducer) {
  if (reducer == Reducer::custom)
    mistake_ = {Code::invalid_argument, fmt::format("channel \"{}\" needs its reducer as a function", name)};
  return add(name, {.reducer = reducer, .initial = empty_value(reducer)});
}

GraphBuilder& GraphBuilder::channel(const std::string& name, std::function<Json(Json, const Json&)> reducer,
                                    const std::optional<Json>& initial) {
  return add(name, {Reducer::custom, std::move(reducer),
                    initial ? std::optional(Value::of(*initial)) : std::nullopt});
}

GraphBuilder& GraphBuilder::add(const std::string& name, Channel channel) {
  if (!graph_.channels.emplace(name, std::move(channel)).second) {
    mistake_ = {Code::invalid_argument, fmt::format("there are two channels called \"{}\"", name)};
  }
  return *this;
}

GraphBuilder& GraphBuilder::private_channels(Names names) {
  private_ = std::move(names);
  return *this;
}

GraphBuilder& GraphBuilder::input(Names channels) {
  input_ = std::move(channels);
  return *this;
}

GraphBuilder& GraphBuilder::output(Names channels) {
  output_ = std::move(channels);
  return *this;
}

GraphBuilder& GraphBuilder::subgraph(std::string name, Graph graph, NodeOptions options) {
  auto shared = std::make_shared<const Graph>(std::move(graph));
  return add({.name = std::move(name), .subgraph = std::move(shared), .options = std::move(options)});
}

GraphBuilder& GraphBuilder::add(Node node) {
  nodes_.push_back(std::move(node));
  return *this;
}

GraphBuilder& GraphBuilder::edge(std::string from, std::string to) {
  edges_.emplace_back(std::move(from), std::move(to));
  return *this;
}

GraphBuilder& GraphBuilder::barrier(Names from, std::string to) {
  if (from.empty())
    mistake_ = {Code::invalid_argument, fmt::format("the barrier before \"{}\" waits for no node", to)};
  graph_.barriers.push_back({std::move(from), std::move(to)});
  return *this;
}

GraphBuilder& GraphBuilder::interrupt_before(Names nodes) {
  graph_.interrupt_before = std::move(nodes);
  return *this;
}

GraphBuilder& GraphBuilder::interrupt_after(Names nodes) {
  graph_.interrupt_after = std::move(nodes);
  return *this;
}

Result<> GraphBuilder::add_nodes(Graph& graph, const Names& shared) const {
  graph.nodes[kStart] = {.name = kStart, .options = {.reads = shared, .quick = true}};
  for (Node node : nodes_) {
    RESPOOL_CHECK(check_can_be_named(node.name));
    if (!node.options.reads) node.options.reads = shared;
    if (!graph.nodes.emplace(node.name, node).second) {
      return fail(Code::invalid_argument, fmt::format("there are two nodes called \"{}\"", node.name));
    }
  }
  return {};
}

Result<> GraphBuilder::add_edges(Graph& graph) const {
  const Names sources = with(graph.node_names(), kStart);
  for (const auto& [from, to] : edges_) {
    RESPOOL_CHECK(check_known({from}, sources, "an edge", "node"));
    graph.nodes[from].edges.push_back(to);
  }
  for (const auto& [from, edge] : conditional_edges_) {
    RESPOOL_CHECK(check_known({from}, sources, "a conditional edge", "node"));
    graph.nodes[from].conditional_edges.push_back(edge);
  }
  const Node& start = graph.nodes[kStart];
  if (!start.edges.empty() || !start.conditional_edges.empty()) return {};
  return fail(Code::invalid_argument, "no edge leaves \"__start__\", so nothing would run");
}

Result<Graph> GraphBuilder::compile() const {
  if (mistake_) return fail(*mistake_);
  RESPOOL_CHECK(check_name("a graph's name", graph_.name, kMaxIdBytes));
  Graph graph = graph_;
  Names shared = channel_names(graph);
  RESPOOL_CHECK(check_known(private_, shared, "the private list", "channel"));
  std::erase_if(shared, [&](const std::string& name) { return std::ranges::count(private_, name) > 0; });
  graph.input = input_.value_or(shared);
  graph.output = output_.value_or(shared);
  RESPOOL_CHECK(add_nodes(graph, shared));
  RESPOOL_CHECK(add_edges(graph));
  RESPOOL_CHECK(check_references(graph));
  if (graph.version.empty()) graph.version = hash_of_shape(graph);
  return graph;
}

}  // namespace respool
