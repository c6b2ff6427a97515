#pragma once

#include <string>

#include "graph/graph.h"

namespace respool {

enum class ArrowKind : std::uint8_t { plain, conditional, barrier };

struct Arrow {
  std::string from;
  std::string to;
  ArrowKind kind = ArrowKind::plain;
};

/// Every way from one node to another, those from the start first. A node that leads nowhere leads to the
/// end.
std::vector<Arrow> arrows_of(const Graph& graph);

/// Whether `pauses`, a graph's `interrupt_before` or `interrupt_after`, covers `node`.
bool pauses_at(const Names& pauses, const std::string& node);

/// The graph as a Mermaid flowchart. Conditional edges and commands are dotted, and a barrier's edges are
/// thick. A subgraph is one box with double sides. Names appear only as escaped labels, so any name is safe.
std::string to_mermaid(const Graph& graph);

}  // namespace respool
