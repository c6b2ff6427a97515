#include "graph/graph.h"

#include <algorithm>

namespace respool {

const Node* Graph::find_node(std::string_view node) const {
  const auto found = nodes.find(node);
  return found == nodes.end() ? nullptr : &found->second;
}

Names Graph::node_names() const {
  Names names;
  for (const auto& [name, node] : nodes) {
    if (name != kStart) names.push_back(name);
  }
  return names;
}

const Graph* Graph::at_namespace(std::string_view ns) const {
  if (ns.empty()) return this;
  const Node* node = find_node(ns.substr(0, ns.find(':')));
  if (!node || !node->subgraph) return nullptr;
  const auto bar = ns.find('|');
  return node->subgraph->at_namespace(bar == std::string_view::npos ? "" : ns.substr(bar + 1));
}

Channels select(const Channels& channels, const Names& names) {
  Channels selected;
  for (const auto& channel : channels) {
    if (std::ranges::find(names, channel.first) != names.end()) selected.insert(selected.end(), channel);
  }
  return selected;
}

}  // namespace respool
