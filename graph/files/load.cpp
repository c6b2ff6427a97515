#include "graph/files/load.h"

#include <algorithm>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>

#include "graph/files/compile.h"

namespace respool {
namespace {

using Path = std::filesystem::path;

bool is_graph_file(const std::filesystem::directory_entry& entry) {
  const std::string name = entry.path().filename().string();
  const bool is_named_so = boost::iends_with(name, ".toml") || boost::iends_with(name, ".json");
  return is_named_so && !name.starts_with('.') && !entry.is_directory();
}

Result<std::vector<Path>> list_graph_files(const Path& folder) try {
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder.empty() ? "." : folder)) {
    if (is_graph_file(entry)) files.push_back(folder / entry.path().filename());
  }
  std::ranges::sort(files);
  return files;
} catch (const std::filesystem::filesystem_error& error) {
  return fail(Code::not_found, fmt::format("cannot read the folder of graphs {}: {}", folder.string(),
                                           error.code().message()));
}

Result<Path> find_file(const Path& folder, const std::string& name) {
  RESPOOL_TRY(files, list_graph_files(folder));
  Names names;
  for (const Path& file : files) names.push_back(file.stem().string());
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    return fail(Code::not_found, fmt::format("no graph file is called \"{}\"{}", name, hint(name, names)));
  }
  if (std::ranges::count(names, name) > 1) {
    return fail(Code::invalid_argument, fmt::format("two graph files are called \"{}\"", name));
  }
  return files[found - names.begin()];
}

/// Loads files of one folder, each once, however many use it as a subgraph.
class Loader {
 public:
  Result<Graph> load(const Path& file) {
    const std::string name = file.filename().string();
    if (const auto known = loaded_.find(name); known != loaded_.end()) return known->second;
    if (const auto first = std::ranges::find(open_, name); first != open_.end()) {
      return fail(Code::invalid_argument, fmt::format("a graph cannot contain itself ({} -> {})",
                                                      fmt::join(first, open_.end(), " -> "), name));
    }
    RESPOOL_TRY(source, read_source_file(file));
    open_.push_back(name);
    Result<Graph> graph = compile_graph_file(source, [&](const std::string& subgraph) {
      return find_file(file.parent_path(), subgraph).and_then([&](const Path& found) { return load(found); });
    });
    open_.pop_back();
    if (graph) loaded_[name] = *graph;
    return graph;
  }

 private:
  std::map<std::string, Graph> loaded_;
  Names open_;  // the files being compiled, outermost first
};

}  // namespace

Result<std::vector<Graph>> load_graph_files(const Path& folder) {
  RESPOOL_TRY(files, list_graph_files(folder));
  if (files.empty()) {
    return fail(Code::not_found, fmt::format("there is no .toml or .json graph file in {}", folder.string()));
  }
  Loader loader;
  std::vector<Graph> graphs;
  for (const Path& file : files) {
    RESPOOL_TRY(graph, loader.load(file));
    // A load of echo neither simulates models nor asks before it starts, since echo calls nothing.
    if (graph.name == "echo") {
      return fail(Code::invalid_argument,
                  fmt::format("{}: the name \"echo\" is kept for the built-in graph", file.string()));
    }
    if (const auto twin = std::ranges::find(graphs, graph.name, &Graph::name); twin != graphs.end()) {
      return fail(Code::invalid_argument, fmt::format("{}: the graph \"{}\" is also in {}", file.string(),
                                                      graph.name, files[twin - graphs.begin()].string()));
    }
    graphs.push_back(std::move(graph));
  }
  return graphs;
}

Result<Graph> load_graph_file(const Path& file) { return Loader().load(file); }

Result<Graph> parse_graph_file(const std::string& file_name, std::string_view text) {
  RESPOOL_TRY(source, parse_source_file(file_name, text));
  return compile_graph_file(source, [](const std::string&) -> Result<Graph> {
    return fail(Code::not_found, "only a graph in a folder can have subgraphs");
  });
}

}  // namespace respool
