#pragma once

#include <string>

#include "graph/graph.h"

namespace respool {

/// The graph as a Mermaid flowchart. Conditional edges and commands are dotted, and a barrier's edges are
/// thick. A subgraph is one box with double sides. Names appear only as escaped labels, so any name is safe.
std::string to_mermaid(const Graph& graph);

}  // namespace respool
