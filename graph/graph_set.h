#pragma once

#include <map>

#include "events/thread_events.h"
#include "graph/graph.h"

namespace respool {

/// The id of a graph's default assistant, as the Agent Server derives it from the name.
std::string assistant_id_of(const std::string& graph);
std::string assistant_id_of(const RunSpec& run);

/// The graphs that a server runs. They stay at one address for as long as the set lives.
class GraphSet {
 public:
  /// Replaces any graph of the same name.
  void add(Graph graph);
  /// By name or by its assistant's id.
  Result<const Graph*> find(std::string_view name) const;
  Names names() const;
  bool is_hosted(std::string_view name) const;

 private:
  std::map<std::string, Graph, std::less<>> graphs_;
  std::map<std::string, std::string, std::less<>> names_by_assistant_;
};

}  // namespace respool
