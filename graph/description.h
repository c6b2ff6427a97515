#pragma once

#include "graph/graph.h"

// A graph as the Agent Server describes one to its clients.
namespace respool {

/// {"nodes", "edges"}. Subgraphs are opened `depth` levels down, and their nodes named "outer:inner".
Json drawing_of(const Graph& graph, std::size_t depth);

/// JSON Schemas of the graph's input, output and state, as far as its reducers tell.
Json schemas_of(const Graph& graph);

/// The schemas of each subgraph, by its namespace: the nodes that lead to it, joined by "|".
Json subgraphs_of(const Graph& graph, bool recurses);

}  // namespace respool
