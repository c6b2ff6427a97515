#pragma once

#include <filesystem>
#include <vector>

#include "graph/graph.h"

// Graphs written as TOML or JSON (docs/graph-files.md). A mistake is reported with its file and line.
namespace respool {

/// The graphs of the .toml and .json files in `folder`, in the order of their names. Hidden files and
/// subfolders are passed over. Fails if there is no graph file.
Result<std::vector<Graph>> load_graph_files(const std::filesystem::path& folder);

/// The graph of one file. Its subgraphs are looked for among the files beside it.
Result<Graph> load_graph_file(const std::filesystem::path& file);

/// The same for text in memory, where `file_name` gives the format and the default name. It can have no
/// subgraphs.
Result<Graph> parse_graph_file(const std::string& file_name, std::string_view text);

}  // namespace respool
