#include "graph/drawing.h"

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/format.h>

namespace respool {
namespace {

/// Mermaid reads quotes, HTML, Markdown and its own directives inside a label, so all ASCII punctuation but
/// what is common in names becomes an entity.
std::string label(std::string_view name) {
  std::string text;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const auto byte = static_cast<unsigned char>(name[at]);
    const bool is_inner_underscore = byte == '_' && at > 0 && at + 1 < name.size() &&
                                     std::isalnum(static_cast<unsigned char>(name[at - 1])) != 0;
    const bool is_plain = byte >= 0x80 || std::isalnum(byte) != 0 || byte == ' ' || is_inner_underscore;
    text += is_plain ? std::string(1, name[at]) : fmt::format("#{};", byte);
  }
  return text;
}

void add_arrows_from(const Graph& graph, const Node& node, std::vector<Arrow>& arrows) {
  const std::size_t before = arrows.size();
  const auto add = [&](const Names& targets, ArrowKind kind) {
    for (const std::string& to : targets) arrows.push_back({node.name, to, kind});
  };
  add(node.edges, ArrowKind::plain);
  add(node.options.destinations, ArrowKind::conditional);
  for (const ConditionalEdge& edge : node.conditional_edges) {
    add(edge.destinations.empty() ? graph.node_names() : edge.destinations, ArrowKind::conditional);
    if (edge.destinations.empty()) add({kEnd}, ArrowKind::conditional);
  }
  for (const Barrier& barrier : graph.barriers) {
    if (std::ranges::count(barrier.from, node.name) > 0) add({barrier.to}, ArrowKind::barrier);
  }
  if (arrows.size() == before) add({kEnd}, ArrowKind::plain);
}

class Drawing {
 public:
  explicit Drawing(const Graph& graph) : graph_(graph), names_(graph.node_names()) {}

  std::string draw() {
    text_ = "flowchart TD\n  START([start])\n";
    for (const std::string& name : names_) add_box(*graph_.find_node(name));
    text_ += "  END([end])\n";
    for (const Arrow& arrow : arrows_of(graph_)) add_arrow(arrow);
    return text_;
  }

 private:
  std::string id(const std::string& name) const {
    if (name == kStart) return "START";
    if (name == kEnd) return "END";
    return fmt::format("n{}", std::ranges::lower_bound(names_, name) - names_.begin());
  }

  void add_box(const Node& node) {
    std::string text = label(node.name);
    if (pauses_at(graph_.interrupt_before, node.name)) text += "<br>pause before";
    if (pauses_at(graph_.interrupt_after, node.name)) text += "<br>pause after";
    if (node.options.defer) text += "<br>deferred";
    const std::string box = fmt::format("[\"{}\"]", text);
    text_ += fmt::format("  {}{}\n", id(node.name), node.subgraph ? "[" + box + "]" : box);
  }

  void add_arrow(const Arrow& arrow) {
    constexpr std::array kLines = {"-->", "-.->", "==>"};  // in the order of ArrowKind
    text_ += fmt::format("  {} {} {}\n", id(arrow.from), kLines.at(static_cast<std::size_t>(arrow.kind)),
                         id(arrow.to));
  }

  const Graph& graph_;
  Names names_;  // sorted
  std::string text_;
};

}  // namespace

std::vector<Arrow> arrows_of(const Graph& graph) {
  std::vector<Arrow> arrows;
  add_arrows_from(graph, *graph.find_node(kStart), arrows);
  for (const std::string& name : graph.node_names()) add_arrows_from(graph, *graph.find_node(name), arrows);
  return arrows;
}

bool pauses_at(const Names& pauses, const std::string& node) {
  return std::ranges::any_of(pauses, [&](const std::string& name) { return name == node || name == "*"; });
}

std::string to_mermaid(const Graph& graph) { return Drawing(graph).draw(); }

}  // namespace respool
