#include "graph/drawing.h"

#include <algorithm>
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

bool pauses_at(const Names& pauses, const std::string& node) {
  return std::ranges::any_of(pauses, [&](const std::string& name) { return name == node || name == "*"; });
}

class Drawing {
 public:
  explicit Drawing(const Graph& graph) : graph_(graph), names_(graph.node_names()) {}

  std::string draw() {
    text_ = "flowchart TD\n  START([start])\n";
    for (const std::string& name : names_) add_box(*graph_.find_node(name));
    text_ += "  END([end])\n";
    add_edges(*graph_.find_node(kStart));
    for (const std::string& name : names_) add_edges(*graph_.find_node(name));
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

  void add_edges(const Node& node) {
    const std::size_t before = text_.size();
    add_arrows(node, "-->", node.edges);
    add_arrows(node, "-.->", node.options.destinations);
    for (const ConditionalEdge& edge : node.conditional_edges) {
      add_arrows(node, "-.->", edge.destinations.empty() ? anywhere() : edge.destinations);
    }
    for (const Barrier& barrier : graph_.barriers) {
      if (std::ranges::count(barrier.from, node.name) > 0) add_arrows(node, "==>", {barrier.to});
    }
    if (text_.size() == before) add_arrows(node, "-->", {kEnd});
  }

  void add_arrows(const Node& from, std::string_view arrow, const Names& targets) {
    for (const std::string& to : targets) text_ += fmt::format("  {} {} {}\n", id(from.name), arrow, id(to));
  }

  Names anywhere() const {
    Names targets = names_;
    targets.emplace_back(kEnd);
    return targets;
  }

  const Graph& graph_;
  Names names_;  // sorted
  std::string text_;
};

}  // namespace

std::string to_mermaid(const Graph& graph) { return Drawing(graph).draw(); }

}  // namespace respool
