#pragma once

#include "graph/attempt.h"
#include "graph/files/load.h"

namespace respool {

/// Runs one node of a graph, with the results of its calls filled in by the test.
class SingleNode {
 public:
  SingleNode(Graph graph, std::string_view node, std::string_view state) : graph_(std::move(graph)) {
    tools_["web_search"] = {"Searches the web.", Json::object()};
    tools_["lookup"] = {"Finds an order.", Json::object()};
    run->tools = &tools_;
    attempt = {.run = run, .graph = &graph_, .node = &graph_.nodes.at(std::string(node)), .task = {"task"}};
    const Json values = from_text(state);
    for (const auto& item : values.items()) attempt.values[item.key()] = Value::of(item.value());
  }

  Ending ending() const { return *run_attempt(attempt).ending; }
  std::vector<Call> calls() const { return std::get<Waiting>(ending()).calls; }
  template <class Request>
  Request request() const {
    return std::get<Request>(calls().at(0).request);
  }
  ItemKey item_read() const { return std::get<GetItem>(request<StoreOperation>()).at; }
  std::string error() const { return std::get<Error>(ending()).message; }
  TaskResult result() const { return std::get<TaskResult>(ending()); }

  Json writes() const {
    Json written = Json::object();
    for (const Write& write : result().writes) written[write.channel] = write.value.to_json();
    return written;
  }

  /// Each as its node, followed by the argument if it is a Send.
  Names targets() const {
    Names names;
    for (const Target& target : result().targets)
      names.push_back(target.node + std::string(target.arg.bytes()));
    return names;
  }

  /// Gives the first open call this result.
  void answer(const Json& result) {
    const EffectKey key = calls().at(0).key;
    attempt.effects[key].result = blob_of(result);
    if (key.kind == EffectKind::store_read) attempt.fetched[key] = blob_of({{"value", result}});
  }
  void fail_call(Error error) { attempt.effects[calls().at(0).key].error = std::move(error); }

  std::shared_ptr<RunContext> run = std::make_shared<RunContext>();
  Attempt attempt;

 private:
  Graph graph_;
  ToolCatalog tools_;
};

inline Graph loaded(Result<Graph> graph) {
  if (!graph) throw std::runtime_error(graph.error().message);
  return std::move(*graph);
}

inline Graph from_toml(std::string_view text) { return loaded(parse_graph_file("test.toml", text)); }

/// A file of this repository.
inline Graph from_repository(const std::string& path) {
  return loaded(load_graph_file(std::filesystem::path(RESPOOL_SOURCE_DIR) / path));
}

/// One member of each of `messages`.
inline Json each(const Json& messages, std::string_view key) {
  Json values = Json::array();
  for (const Json& message : messages) values.push_back(member(message, key));
  return values;
}

inline Json each(const List& messages, std::string_view key) {
  return each(Value::of(messages).to_json(), key);
}

}  // namespace respool
