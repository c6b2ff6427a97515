// Deciding UpdateState: an edit stands for a node's result, so its reducers and edges run and its body
// does not.

#include <array>
#include <deque>

#include <fmt/format.h>

#include "events/fields.h"
#include "graph/commands.h"
#include "graph/reducers.h"
#include "graph/superstep.h"

namespace respool {
namespace {

Result<const Graph*> graph_of(const Thread& thread, const UpdateState& command, const GraphSet& graphs) {
  if (thread.has_client) {
    return fail(Code::invalid_argument,
                "a Python graph saves this thread, and an edit needs its code; serve its project with "
                "--project, and set the thread's metadata.graph_id to the graph's name in langgraph.json");
  }
  if (thread.about.graph.empty()) {
    return fail(Code::invalid_argument,
                "the thread has no graph yet; run one on it, or create it with metadata.graph_id");
  }
  RESPOOL_TRY(root, graphs.find(thread.about.graph));
  const Graph* graph = root->at_namespace(command.at.ns);
  if (graph && (command.at.ns.empty() || thread.latest(command.at.ns))) return graph;
  return fail(Code::not_found, fmt::format("the thread has no checkpoint namespace \"{}\"", command.at.ns));
}

Result<const Node*> acting_node(const Graph& graph, const Checkpoint* base, std::string name) {
  if (name.empty() && base && base->header.last_nodes.size() > 1) {
    return fail(Code::invalid_update,
                fmt::format("the update is ambiguous, since {} ran together; give as_node",
                            fmt::join(base->header.last_nodes, " and ")));
  }
  if (name.empty()) name = base && !base->header.last_nodes.empty() ? base->header.last_nodes[0] : kStart;
  if (const Node* node = graph.find_node(name)) return node;
  return fail(Code::invalid_update,
              fmt::format("as_node cannot be \"{}\"{}", name, hint(name, graph.node_names())));
}

Result<TaskResult> routed(const Graph& graph, const Node& node, const Checkpoint* base, TaskResult given,
                          const Placement& place, const ThreadId& thread_id) {
  static const ToolCatalog no_tools;
  const bool is_latest = base == place.thread.latest(place.ns);
  const std::int64_t step = base ? base->header.step + 1 : 0;
  const RunContext context{.thread = thread_id, .subject = place.thread.about.subject, .tools = &no_tools};
  ChannelEditor state(!base ? Channels() : is_latest ? values_so_far(graph, *base) : base->values);
  initialise(graph, state);
  expire_ephemerals(graph, state);
  Outcome outcome = run_attempt({.run = std::make_shared<RunContext>(context),
                                 .graph = &graph,
                                 .node = &node,
                                 .values = state.channels(),
                                 .step = step,
                                 .stop = step + kDefaultRecursionLimit,
                                 .now = place.stamp.now(),
                                 .given = std::move(given)});
  if (auto* result = std::get_if<TaskResult>(&*outcome.ending)) return std::move(*result);
  if (const auto* error = std::get_if<Error>(&*outcome.ending))
    return fail(Code::invalid_update, error->message);
  return fail(Code::invalid_update,
              fmt::format("an edge from \"{}\" calls outside, which only a run can do", node.name));
}

Result<CheckpointSaved> edited(const Graph& graph, const Checkpoint* base, const UpdateState& command,
                               const Placement& place, const ThreadId& thread_id) {
  RESPOOL_TRY(writes, to_writes(graph, command.values, place.stamp));
  if (command.as_node == "__input__") return input_checkpoint(graph, base, std::move(writes), place);
  if (command.as_node == "__copy__") {
    if (base && writes.empty()) return fork_checkpoint(*base, place);
    return fail(Code::invalid_update, "__copy__ needs a checkpoint to copy, and takes no values");
  }
  if (command.as_node == kEnd) {
    const TaskResult result{std::move(writes)};
    return update_checkpoint(graph, base, std::array{Contribution{nullptr, &result}}, place);
  }
  RESPOOL_TRY(node, acting_node(graph, base, command.as_node));
  RESPOOL_TRY(result, routed(graph, *node, base, {std::move(writes)}, place, thread_id));
  return update_checkpoint(graph, base, std::array{Contribution{node, &result}}, place);
}

Result<CheckpointSaved> stepped(const Graph& graph, const Superstep& edits, const Placement& place,
                                const ThreadId& thread_id) {
  const Checkpoint* base = place.thread.latest();
  if (edits.empty()) return fail(Code::invalid_update, "a superstep needs at least one update");
  if (edits.size() == 1 && edits[0].go_to.empty())
    return edited(graph, base, {edits[0].values, edits[0].as_node}, place, thread_id);
  std::deque<TaskResult> results;
  std::vector<Contribution> contributions;
  for (const NodeEdit& edit : edits) {
    RESPOOL_TRY(node, acting_node(graph, base, edit.as_node));
    RESPOOL_TRY(given, to_result(graph, edit.values, edit.go_to, place.stamp));
    RESPOOL_TRY(result, routed(graph, *node, base, std::move(given), place, thread_id));
    contributions.push_back({node, &results.emplace_back(std::move(result))});
  }
  return update_checkpoint(graph, base, contributions, place);
}

}  // namespace

Result<ThreadEvents> take_supersteps(Thread thread, const std::vector<Superstep>& supersteps,
                                     const Setting& setting) {
  ThreadEvents events;
  for (const Superstep& edits : supersteps) {
    RESPOOL_TRY(graph, graph_of(thread, {}, setting.graphs));
    RESPOOL_TRY(saved, stepped(*graph, edits, {.thread = thread, .stamp = setting.stamp}, setting.thread_id));
    apply(thread, events.emplace_back(std::move(saved)), setting.stamp.now());
  }
  return events;
}

Result<ThreadEvents> decide(const Thread& thread, const UpdateState& command, const Setting& setting) {
  if (!thread.exists) return fail(no_thread(setting.thread_id));
  if (!thread.queue.empty()) return fail(run_in_progress());
  RESPOOL_TRY(graph, graph_of(thread, command, setting.graphs));
  const Checkpoint* base = thread.find(command.at.ns, command.at.id);
  if (command.at.id && !base) return fail(no_checkpoint(command.at.id));
  Placement place{.thread = thread, .stamp = setting.stamp, .ns = command.at.ns};
  if (base) {
    place.labels = base->header.labels;
    place.parents = base->header.parents;
  }
  RESPOOL_TRY(saved, edited(*graph, base, command, place, setting.thread_id));
  return ThreadEvents{std::move(saved)};
}

}  // namespace respool
