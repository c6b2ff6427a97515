#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "events/fields.h"
#include "graph/builtins.h"
#include "graph/drawing.h"
#include "graph/files/load.h"

namespace respool::cli {
namespace {

Result<std::vector<Graph>> graphs_at(const std::filesystem::path& path) {
  std::error_code ignored;  // a path that cannot be examined is reported by the attempt to read it
  if (std::filesystem::is_directory(path, ignored)) return load_graph_files(path);
  RESPOOL_TRY(graph, load_graph_file(path));
  return std::vector{std::move(graph)};
}

Result<Graph> file_or_builtin(const std::string& name) {
  std::error_code ignored;
  if (name.find_first_of("./") != std::string::npos || std::filesystem::is_regular_file(name, ignored)) {
    return load_graph_file(name);
  }
  RESPOOL_TRY(builtins, builtin_graphs());
  Names names;
  for (const Graph& graph : builtins) {
    if (graph.name == name) return graph;
    names.push_back(graph.name);
  }
  return fail(Code::not_found,
              fmt::format("\"{}\" is no file and no built-in graph{}", name, hint(name, names)));
}

}  // namespace

Result<> check_graphs(const CheckGraphsArguments& arguments) {
  std::size_t failures = 0;
  for (const std::string& path : arguments.paths) {
    const auto graphs = graphs_at(path);
    if (!graphs) {
      note(graphs.error().message);
      ++failures;
      continue;
    }
    for (const Graph& graph : *graphs) print(fmt::format("ok  {}  version {}\n", graph.name, graph.version));
  }
  if (failures == 0) return {};
  return fail(Code::invalid_argument,
              fmt::format("the check failed for {} of {}", failures, arguments.paths.size()));
}

Result<> draw_graph(const DrawGraphArguments& arguments) {
  RESPOOL_TRY(graph, file_or_builtin(arguments.graph));
  print(to_mermaid(graph));
  return {};
}

}  // namespace respool::cli
