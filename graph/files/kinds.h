#pragma once

#include <variant>

#include "graph/files/expressions.h"

// The kinds of node that a graph file can hold. To add one, write its reader and list it in kinds.cpp.
namespace respool {

using Reducers = std::map<std::string, Reducer>;

/// The graph of the file with this name, less its extension.
using FindSubgraph = std::function<Result<Graph>(const std::string& name)>;

/// What a kind's reader works from.
struct NodeSource {
  Fields& fields;  // the node's table, which also takes its mistakes
  ExpressionReader expressions;
  const Reducers& channels;
  const Names& given;  // what the node will find in its state
  const FindSubgraph& find_subgraph;
};

/// A channel that a node writes.
struct Sink {
  std::string name;
  Reducer reducer = Reducer::last_value;

  /// A list channel gains `value` as one element.
  Command take(Json value) const {
    Command command;
    command.update[name] = reducer == Reducer::append ? Json::array({std::move(value)}) : std::move(value);
    return command;
  }
};

/// The channel that the node names at `key`, whose reducer must be one of `usable`.
Sink read_channel(NodeSource& source, std::string_view fallback, std::initializer_list<Reducer> usable,
                  std::string_view key = "channel");

/// The same for a channel that the node also reads, which is "messages" by default.
Sink read_conversation(NodeSource& source, std::initializer_list<Reducer> usable);

using NodeBody = std::variant<NodeFunction, Graph>;

/// Reads `kind` and the keys that belong to that kind. After a mistake the result must not be run.
NodeBody read_node_body(NodeSource source);

}  // namespace respool
