#include "graph/builtins.h"

#include "graph/builder.h"
#include "graph/files/load.h"
#include "graph/messages.h"

namespace respool {
namespace {

struct EmbeddedFile {
  const char* name;
  std::string_view text;
};

/// The files of graph/builtin/, put here by cmake/embed.cmake.
constexpr auto kFiles = std::to_array<EmbeddedFile>({
#include "embedded_files.inc"
});

// Members are assigned one by one, because nlohmann's braces build and then copy a list for each pair.
Json echo(const State& state) {
  Json update;
  Json& answer = update["messages"];
  answer["type"] = "ai";
  answer["content"] = text_of(state.last("messages"));
  return update;
}

Result<Graph> echo_graph() {
  return GraphBuilder("echo")
      .channel("messages", Reducer::messages)
      .node("echo", echo, {.quick = true})
      .edge(kStart, "echo")
      .compile();
}

}  // namespace

Result<std::vector<Graph>> builtin_graphs() {
  RESPOOL_TRY(first, echo_graph());
  std::vector<Graph> graphs = {std::move(first)};
  for (const EmbeddedFile& file : kFiles) {
    RESPOOL_TRY(graph, parse_graph_file(file.name, file.text));
    graphs.push_back(std::move(graph));
  }
  return graphs;
}

}  // namespace respool
