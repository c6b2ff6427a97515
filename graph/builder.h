#pragma once

#include <type_traits>

#include "graph/graph.h"
#include "graph/runtime.h"

namespace respool {

/// Makes a Graph. Calls may come in any order; `compile` reports the first mistake.
///
///   GraphBuilder("greeter")
///       .channel("name")
///       .channel("greeting")
///       .node("greet", [](const State& state) { return Json{{"greeting", state.get("name")}}; })
///       .edge(kStart, "greet")
///       .compile();
class GraphBuilder {
 public:
  explicit GraphBuilder(std::string name) { graph_.name = std::move(name); }

  /// Recorded with each run. By default a hash of the graph's shape, which a node's code is no part of.
  GraphBuilder& version(std::string version);

  GraphBuilder& channel(const std::string& name, Reducer reducer = Reducer::last_value);
  GraphBuilder& channel(const std::string& name,
                        std::function<Json(Json current, const Json& written)> reducer,
                        const std::optional<Json>& initial = std::nullopt);
  /// Keeps channels out of the default input and output, and from nodes that do not list them in `reads`.
  GraphBuilder& private_channels(Names names);
  GraphBuilder& input(Names channels);
  GraphBuilder& output(Names channels);

  /// `function` takes (const State&) or (const State&, Runtime&), and returns a Json update or a Command.
  template <class Function>
  GraphBuilder& node(std::string name, Function function, NodeOptions options = {}) {
    NodeFunction run = [function = std::move(function)](const State& state, Runtime& runtime) {
      return Command{call(function, state, runtime)};
    };
    return add({.name = std::move(name), .run = std::move(run), .options = std::move(options)});
  }

  /// A node that runs `graph` on the channels that the two share.
  GraphBuilder& subgraph(std::string name, Graph graph, NodeOptions options = {});

  GraphBuilder& edge(std::string from, std::string to);
  /// `to` runs once all of `from` have, in whatever steps.
  GraphBuilder& barrier(Names from, std::string to);

  /// `router` is called as a node is, with `from`'s own writes applied. It returns a node's name, kEnd, a
  /// `send(...)`, or Destinations.
  template <class Function>
  GraphBuilder& conditional_edge(std::string from, Function router, Names destinations = {}) {
    Router route = [router = std::move(router)](const State& state, Runtime& runtime) {
      return Destinations{call(router, state, runtime)};
    };
    conditional_edges_.emplace_back(std::move(from),
                                    ConditionalEdge{std::move(route), std::move(destinations)});
    return *this;
  }

  /// Pauses before or after these nodes; "*" means all.
  GraphBuilder& interrupt_before(Names nodes);
  GraphBuilder& interrupt_after(Names nodes);

  Result<Graph> compile() const;

 private:
  template <class Function>
  static auto call(const Function& function, const State& state, Runtime& runtime) {
    if constexpr (std::is_invocable_v<Function, const State&, Runtime&>) {
      return function(state, runtime);
    } else {
      return function(state);
    }
  }

  GraphBuilder& add(Node node);
  GraphBuilder& add(const std::string& name, Channel channel);
  Result<> add_nodes(Graph& graph, const Names& shared) const;
  Result<> add_edges(Graph& graph) const;

  Graph graph_;
  std::optional<Error> mistake_;
  Names private_;
  std::optional<Names> input_;
  std::optional<Names> output_;
  std::vector<Node> nodes_;
  std::vector<std::pair<std::string, std::string>> edges_;
  std::vector<std::pair<std::string, ConditionalEdge>> conditional_edges_;
};

}  // namespace respool
