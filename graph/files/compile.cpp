#include "graph/files/compile.h"

#include <algorithm>

#include <fmt/format.h>

#include "events/limits.h"
#include "graph/files/routes.h"

namespace respool {
namespace {

constexpr std::size_t kVersionDigits = 8;

std::optional<Duration> read_seconds(Fields& fields, std::string_view key, double least) {
  if (!fields.has(key)) return std::nullopt;
  return from_seconds(fields.number(key, least, least, kMaxNodeSeconds));
}

/// The table at `key`, for which `true` stands as an empty one; none if it is missing or `false`.
std::optional<Fields> read_policy(Fields& node, std::string_view key) {
  static const Json defaults = Json::object();
  const Json& given = node.any(key);
  if (given.is_null() || given == false) return std::nullopt;
  return given == true ? Fields(defaults) : node.child(key);
}

RetryPolicy read_retry(Fields fields) {
  RetryPolicy policy;
  policy.max_attempts = fields.integer("max_attempts", policy.max_attempts, 1, 1000);
  policy.initial_interval = read_seconds(fields, "initial_interval", 0).value_or(policy.initial_interval);
  policy.backoff_factor = fields.number("backoff_factor", policy.backoff_factor, 1, 100);
  policy.max_interval = read_seconds(fields, "max_interval", 0).value_or(policy.max_interval);
  policy.jitter = fields.flag("jitter", policy.jitter);
  fields.refuse_unknown();
  return policy;
}

CachePolicy read_cache(Fields fields) {
  const CachePolicy policy{read_seconds(fields, "ttl", 0.001)};
  fields.refuse_unknown();
  return policy;
}

NodeOptions read_options(Fields& node, const Names& channels) {
  NodeOptions options{.quick = true};
  options.reads = node.has("reads") ? known_names(node, "reads", "channel", channels) : channels;
  options.defer = node.flag("defer");
  options.timeout = read_seconds(node, "timeout", 0.001);
  if (const auto retry = read_policy(node, "retry")) options.retry = read_retry(*retry);
  if (const auto cache = read_policy(node, "cache")) options.cache = read_cache(*cache);
  return options;
}

Reducers read_channels(Fields table) {
  constexpr auto kReducers = std::to_array({Reducer::last_value, Reducer::ephemeral, Reducer::append,
                                            Reducer::messages, Reducer::sum, Reducer::merge});
  Names names;
  for (const Reducer reducer : kReducers) names.emplace_back(name_of(reducer));
  Reducers channels;
  for (const std::string& name : table.keys()) {
    check_variable_name(table, name, name);
    channels[name] = kReducers.at(table.choice(name, names).value_or(0));
  }
  return channels;
}

/// Asks the builder about this name alone, so that its refusal can be given a line.
Result<Graph> check_node_name(const std::string& name) {
  return GraphBuilder("graph").node(name, NodeFunction()).edge(kStart, kEnd).compile();
}

/// What a node finds in its state. A Send replaces the state, so a node that only Sends reach sees no
/// channel.
Names given_to(const std::string& node, Names reads, const Arrivals& arrivals) {
  const auto sent = arrivals.by_send.find(node);
  if (sent == arrivals.by_send.end()) return reads;
  if (std::ranges::count(arrivals.by_edge, node) == 0) return sent->second;
  reads.insert(reads.end(), sent->second.begin(), sent->second.end());
  return reads;
}

class FileCompiler {
 public:
  FileCompiler(const SourceFile& file, const FindSubgraph& find_subgraph)
      : file_(file),
        find_subgraph_(find_subgraph),
        top_(file.json, [&file](const std::string& pointer) { return file.place(pointer); }),
        builder_(top_.text("name", std::filesystem::path(file.name).stem().string())),
        content_(to_text(file.json)) {}

  Result<Graph> compile() {
    // Unknown keys come first, since a misspelt table would otherwise show as names that are missing.
    for (const char* key : {"version", "description", "channels", "input", "output", "private", "start",
                            "nodes", "interrupt_before", "interrupt_after"}) {
      top_.any(key);
    }
    top_.refuse_unknown();
    top_.text("description");
    add_channels();
    add_nodes();
    add_interrupts();
    builder_.version(top_.text("version", format_uuid(hash_uuid(content_)).substr(0, kVersionDigits)));
    RESPOOL_CHECK(top_.status());
    Result<Graph> graph = builder_.compile();
    if (graph) return graph;
    return fail(graph.error().code, fmt::format("{}: {}", file_.place("/name"), graph.error().message));
  }

 private:
  struct NodeTable {
    std::string name;
    Fields fields;
    NodeOptions options;
  };

  void add_channels() {
    reducers_ = read_channels(top_.child("channels"));
    for (const auto& [name, reducer] : reducers_) {
      builder_.channel(name, reducer);
      channels_.push_back(name);
    }
    builder_.private_channels(known_names(top_, "private", "channel", channels_));
    if (top_.has("input")) builder_.input(known_names(top_, "input", "channel", channels_));
    if (top_.has("output")) builder_.output(known_names(top_, "output", "channel", channels_));
  }

  /// Routes are read first, because they decide which variables a node's templates may name.
  void add_nodes() {
    Fields table = top_.child("nodes");
    RouteReader routes(builder_, table.keys());
    if (top_.any("start").empty()) top_.refuse("start", "is required: name the node that runs first");
    routes.add(kStart, top_, "start", public_channels());
    std::vector<NodeTable> nodes;
    for (const std::string& name : table.keys()) {
      if (const auto named = check_node_name(name); !named)
        table.refuse(name, "is refused: " + named.error().message);
      Fields fields = table.child(name);
      NodeOptions options = read_options(fields, channels_);
      routes.add(name, fields, "next", *options.reads);
      routes.add_barrier(name, fields);
      nodes.push_back({name, std::move(fields), std::move(options)});
    }
    for (NodeTable& node : nodes) add_node(node, given_to(node.name, *node.options.reads, routes.arrivals()));
  }

  void add_node(NodeTable& node, const Names& given) {
    NodeBody body = read_node_body({node.fields, ExpressionReader(given), reducers_, given, find_subgraph_});
    node.fields.refuse_unknown();
    if (auto* graph = std::get_if<Graph>(&body)) {
      content_ += graph->version;
      builder_.subgraph(node.name, std::move(*graph), node.options);
    } else {
      builder_.node(node.name, std::get<NodeFunction>(std::move(body)), node.options);
    }
  }

  void add_interrupts() {
    Names nodes = top_.child("nodes").keys();
    nodes.emplace_back("*");
    builder_.interrupt_before(known_names(top_, "interrupt_before", "node", nodes));
    builder_.interrupt_after(known_names(top_, "interrupt_after", "node", nodes));
  }

  Names public_channels() {
    Names names = channels_;
    for (const std::string& hidden : top_.texts("private")) std::erase(names, hidden);
    return names;
  }

  const SourceFile& file_;
  const FindSubgraph& find_subgraph_;
  Fields top_;
  GraphBuilder builder_;
  std::string content_;  // what the version is a hash of; comments and layout are no part of it
  Reducers reducers_;
  Names channels_;
};

}  // namespace

Result<Graph> compile_graph_file(const SourceFile& file, const FindSubgraph& find_subgraph) {
  return FileCompiler(file, find_subgraph).compile();
}

}  // namespace respool
