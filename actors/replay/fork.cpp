#include "actors/replay/fork.h"

#include <algorithm>

#include <fmt/format.h>

#include "actors/replay/sandbox.h"
#include "actors/services.h"
#include "graph/replay/steps.h"
#include "graph/views.h"

namespace respool {
namespace {

/// A checkpoint, and the run whose graph and config a fork from there takes.
struct ForkPoint {
  CheckpointId checkpoint;
  const RunSpec* run = nullptr;
  std::size_t event = 0;  // the index of the one that saved it
};

/// A run begins at the first checkpoint that it saves or works from.
Result<CheckpointId> start_of_run(const Recording& recording, const RunId& run) {
  bool has_started = false;
  for (const auto& [time, event] : recording.events) {
    if (const auto* started = std::get_if<RunStarted>(&event)) has_started = started->run == run;
    const auto* saved = std::get_if<CheckpointSaved>(&event);
    if (!has_started || !saved || !saved->header.at.ns.empty() || saved->header.run != run) continue;
    return saved->header.source == Source::loop ? saved->header.parent : saved->header.at.id;
  }
  return fail(
      Code::not_found,
      fmt::format("the thread has no run \"{}\" that saved a checkpoint; name the checkpoint", run.text));
}

Result<ForkPoint> fork_point(const Recording& recording, const Thread& thread, const ForkOptions& options) {
  RESPOOL_TRY(id, options.from ? Result<CheckpointId>(options.from) : start_of_run(recording, options.run));
  if (!thread.find("", id))
    return fail(Code::not_found, fmt::format("the thread's root graph has no checkpoint \"{}\"", id.text));
  ForkPoint point{id};
  RunId run = options.run;
  for (const auto& [time, event] : recording.events) {
    if (const auto* started = std::get_if<RunStarted>(&event); started && !options.run) run = started->run;
    if (const auto* saved = std::get_if<CheckpointSaved>(&event); saved && saved->header.at.id == id) break;
    ++point.event;
  }
  if (!run) return fail(Code::invalid_argument, "no run of this server led to that checkpoint");
  RESPOOL_TRY(found, find_run(thread, recording.thread, run));
  point.run = &found->spec;
  return point;
}

void add_node_names(const Graph& graph, Names& names) {
  for (const auto& [name, node] : graph.nodes) {
    names.push_back(name);
    if (node.subgraph) add_node_names(*node.subgraph, names);
  }
}

Result<> check_allowed(const Names& allowed, const ToolCatalog& tools, const Graph& graph) {
  Names known;
  add_node_names(graph, known);
  for (const std::string& name : allowed) {
    if (!tools.contains(name) && std::ranges::find(known, name) == known.end())
      return fail(unknown_tool(tools, name));
  }
  return {};
}

/// The server's own settings, with nothing kept on disk.
Result<EngineOptions> fork_settings(Services& services, const Recording& recording, const Graph& graph,
                                    const std::string& model) {
  EngineOptions settings = services.options;
  settings.data.reset();
  settings.cluster.reset();
  settings.python.reset();  // an engine stops its workers when it ends
  if (settings.embedder && settings.embedder->is_hosted) settings.embedder.reset();
  settings.graphs = {graph};
  if (!settings.models.contains(model) && !model.empty()) {
    RESPOOL_CHECK(services.outside.check_model({}));
    (settings.models[model] = settings.models.at("default")).model = model;
  }
  // A tool that this server lacks can still be offered, and answer from the record.
  for (auto& [name, declaration] : with_recorded_tools(services.outside.tools(), recording)) {
    if (!services.outside.tools().contains(name)) settings.functions[name] = {std::move(declaration)};
  }
  return settings;
}

Names nodes_due(const Thread& thread) {
  Names nodes;
  for (const Task& task : thread.latest()->header.next) nodes.push_back(task.node);
  return nodes;
}

StartRun fork_run(const ForkPoint& point, const Graph& graph, const ForkOptions& options) {
  const RunSpec& run = *point.run;
  const PrivateValues values = options.private_values.value_or(PrivateValues());
  StartRun command{.graph = graph.name,
                   .resume = options.resume,
                   .update = options.update,
                   .from = point.checkpoint,
                   .configurable = configurable_with(run, values),
                   .metadata = json_of(run.metadata),
                   .context = values.context,
                   .recursion_limit = run.recursion_limit,
                   .interrupt_before = run.interrupt_before,
                   .interrupt_after = run.interrupt_after};
  command.stored_context = json_of(run.stored_context);
  return command;
}

}  // namespace

Result<JsonText> run_fork(Services& services, const std::string& space, const Recording& recording,
                          const ForkOptions& options, const std::stop_token& cancellation) {
  const Thread thread = thread_after(recording);
  if (thread.has_client) return fail(run_by_client());
  RESPOOL_TRY(point, fork_point(recording, thread, options));
  RESPOOL_TRY(graph, services.graphs.find(options.graph.empty() ? point.run->graph : options.graph));
  if (point.run->has_private_values && !options.private_values)
    return fail(Code::invalid_argument, context_request(*point.run));
  if (thread.find("", point.checkpoint)->header.next.empty()) {
    return fail(Code::invalid_argument,
                "no step follows that checkpoint, as its run ended there; fork from an earlier one");
  }
  RESPOOL_CHECK(check_allowed(options.allowed, services.outside.tools(), *graph));
  RESPOOL_TRY(settings, fork_settings(services, recording, *graph, options.model));

  Sandbox sandbox({services.store, space, recording, point.event}, options);
  RESPOOL_CHECK(sandbox.open(std::move(settings)));
  RESPOOL_TRY(result, sandbox.run(fork_run(point, *graph, options), cancellation));
  RESPOOL_TRY(forked, sandbox.recording());
  RESPOOL_TRY(
      steps, describe_steps(forked,
                            {.run = result.id, .limit = kMaxPageSize, .max_messages = options.max_messages}));
  RESPOOL_TRY(memory, sandbox.memory_changes());

  JsonWriter out;
  out.begin_object().raw(std::string_view(steps).substr(1, steps.size() - 2));
  out.key("from").text(point.checkpoint.text).key("next").json(nodes_due(thread_after(forked))).key("values");
  write_output(out, result.values, result.interrupts);
  return out.key("memory_changes").raw(memory).end_object().take();
}

}  // namespace respool
