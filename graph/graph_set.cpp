#include "graph/graph_set.h"

#include <bit>

#include <boost/uuid/name_generator_sha1.hpp>
#include <fmt/format.h>

#include "events/fields.h"
#include "events/ids.h"

namespace respool {

std::string assistant_id_of(const std::string& graph) {
  static const auto graphs =
      std::bit_cast<boost::uuids::uuid>(*parse_uuid("6ba7b821-9dad-11d1-80b4-00c04fd430c8"));
  return format_uuid(std::bit_cast<Uuid>(boost::uuids::name_generator_sha1(graphs)(graph)));
}

std::string assistant_id_of(const RunSpec& run) {
  return run.assistant.empty() ? assistant_id_of(run.graph) : run.assistant;
}

void GraphSet::add(Graph graph) {
  const std::string name = graph.name;
  names_by_assistant_[assistant_id_of(name)] = name;
  graphs_[name] = std::move(graph);
}

Result<const Graph*> GraphSet::find(std::string_view name) const {
  if (const auto graph = graphs_.find(name); graph != graphs_.end()) return &graph->second;
  if (const auto named = names_by_assistant_.find(name); named != names_by_assistant_.end())
    return find(named->second);
  return fail(Code::not_found, fmt::format("there is no graph \"{}\"{}", name, hint(name, names())));
}

bool GraphSet::is_hosted(std::string_view name) const {
  const auto graph = graphs_.find(name);
  return graph != graphs_.end() && graph->second.is_hosted;
}

Names GraphSet::names() const {
  Names names;
  for (const auto& [name, graph] : graphs_) names.push_back(name);
  return names;
}

}  // namespace respool
