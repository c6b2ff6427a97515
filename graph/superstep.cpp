#include "graph/superstep.h"

#include <algorithm>

#include <fmt/format.h>

#include "events/limits.h"
#include "graph/reducers.h"
#include "graph/triggers.h"

namespace respool {
namespace {

CheckpointHeader child_header(const Checkpoint* base, Source source, const Placement& place) {
  const Checkpoint* latest = place.thread.latest(place.ns);
  CheckpointHeader header{
      .at = {place.ns, place.stamp.checkpoint_after(latest ? latest->header.at.id : CheckpointId())},
      .source = source,
      .step = source == Source::input ? -1 : 0,
      .stop = place.stop,
      .run = place.run,
      .labels = place.labels,
      .parents = place.parents,
      .hidden = place.hidden};
  if (!base) return header;
  header.parent = base->header.at.id;
  header.step = base->header.step + 1;
  header.waiting = base->header.waiting;
  header.last_nodes = base->header.last_nodes;
  return header;
}

ChannelEditor editor_of(const Graph& graph, const Checkpoint* base) {
  ChannelEditor state(base ? base->values : Channels());
  initialise(graph, state);
  return state;
}

std::vector<Contribution> finished_tasks(const Graph& graph, const Checkpoint& checkpoint) {
  std::vector<Contribution> finished;
  for (const Task& task : checkpoint.header.next) {
    const auto& result = checkpoint.progress_of(task.id).result;
    if (result) finished.push_back({graph.find_node(task.node), &*result});
  }
  return finished;
}

Result<> reduce_all(const Graph& graph, ChannelEditor& state, std::span<const Contribution> contributions) {
  std::vector<const Writes*> writes;
  writes.reserve(contributions.size());
  for (const Contribution& contribution : contributions) writes.push_back(&contribution.result->writes);
  return reduce(graph, state, writes);
}

/// What still waits once the tasks that are due at `base` are over: all of them, or those that `is_over`.
template <class IsOver>
Names waiting_after(const Graph& graph, const Checkpoint& base, IsOver is_over) {
  if (base.header.waiting.empty()) return {};
  Triggers triggers(graph, base.header.waiting);
  for (const Task& task : base.header.next) {
    if (is_over(task)) triggers.consume(task);
  }
  return triggers.waiting();
}

Names waiting_after(const Graph& graph, const Checkpoint& base) {
  return waiting_after(graph, base, [](const Task& /*task*/) { return true; });
}

Result<> plan_next(const Graph& graph, std::span<const Contribution> contributions, CheckpointHeader& header,
                   Stamp& stamp) {
  Triggers triggers(graph, std::move(header.waiting));
  for (const auto& [node, result] : contributions) {
    if (node) triggers.follow_edges_of(*node);
    triggers.add(result->targets);
  }
  triggers.release_deferred();
  header.next = triggers.tasks({}, stamp);
  header.waiting = triggers.waiting();
  if (header.next.size() <= kMaxTasksPerStep) return {};
  return fail(Code::too_large,
              fmt::format("a step has {} tasks, and the limit is {}", header.next.size(), kMaxTasksPerStep));
}

Names node_names_of(const std::vector<Task>& tasks) {
  Names names;
  for (const Task& task : tasks) {
    if (std::ranges::find(names, task.node) == names.end()) names.push_back(task.node);
  }
  return names;
}

}  // namespace

std::int64_t last_step_from(const Checkpoint* base, std::int64_t recursion_limit) {
  return (base ? base->header.step : -2) + recursion_limit + 2;
}

CheckpointSaved input_checkpoint(const Graph& graph, const Checkpoint* base, Writes input,
                                 const Placement& place) {
  CheckpointHeader header = child_header(base, Source::input, place);
  header.next.push_back({{place.stamp.uuid()}, kStart});
  header.input = std::move(input);
  ChannelEditor state = editor_of(graph, base);
  if (base && !base->header.next.empty()) {
    header.waiting = waiting_after(graph, *base);
    expire_ephemerals(graph, state);
  }
  return {std::move(header), state.take_deltas()};
}

CheckpointSaved fork_checkpoint(const Checkpoint& base, const Placement& place) {
  CheckpointHeader header = child_header(&base, Source::fork, place);
  header.next = base.header.next;
  header.input = base.header.input;
  for (Task& task : header.next) task.id = {place.stamp.uuid()};
  return {std::move(header)};
}

Result<CheckpointSaved> loop_checkpoint(const Graph& graph, const Checkpoint& base, const Placement& place) {
  const auto finished = finished_tasks(graph, base);
  CheckpointHeader header = child_header(&base, Source::loop, place);
  header.last_nodes = node_names_of(base.header.next);
  header.waiting = waiting_after(graph, base);
  ChannelEditor state = editor_of(graph, &base);
  expire_ephemerals(graph, state);
  RESPOOL_CHECK(reduce_all(graph, state, finished));
  RESPOOL_CHECK(plan_next(graph, finished, header, place.stamp));
  return CheckpointSaved{std::move(header), state.take_deltas()};
}

Result<CheckpointSaved> update_checkpoint(const Graph& graph, const Checkpoint* base,
                                          std::span<const Contribution> edits, const Placement& place) {
  const Contribution& edit = edits.front();
  // At an older checkpoint the finished tasks belong to the branch that went on from it, unless
  // the edit only ends their step.
  const bool is_latest = base && base == place.thread.latest(place.ns);
  auto contributions =
      is_latest || (base && !edit.node) ? finished_tasks(graph, *base) : std::vector<Contribution>();
  if (edit.node) std::erase_if(contributions, [&](const Contribution& done) { return !done.node; });
  CheckpointHeader header = child_header(base, Source::update, place);
  if (base) {
    header.waiting = waiting_after(graph, *base, [&](const Task& task) {
      return !edit.node || (is_latest && base->progress_of(task.id).result);
    });
  }
  ChannelEditor state = editor_of(graph, base);
  if (edit.node || (base && !base->header.next.empty())) expire_ephemerals(graph, state);
  RESPOOL_CHECK(reduce_all(graph, state, contributions));
  RESPOOL_CHECK(reduce_all(graph, state, edits));
  contributions.insert(contributions.end(), edits.begin(), edits.end());
  RESPOOL_CHECK(plan_next(graph, contributions, header, place.stamp));
  return CheckpointSaved{std::move(header), state.take_deltas()};
}

Result<CheckpointAmended> amend(const Graph& graph, const Checkpoint& base, const TaskResult& command,
                                Stamp& stamp) {
  ChannelEditor state = editor_of(graph, &base);
  const Contribution contribution{nullptr, &command};
  RESPOOL_CHECK(reduce_all(graph, state, {&contribution, 1}));
  Triggers triggers(graph, base.header.waiting);
  std::vector<Target> targets = command.targets;
  // A deferred node that is already due would otherwise run a second time.
  std::erase_if(targets, [&](const Target& target) {
    return !target.arg && std::ranges::any_of(base.header.next, [&](const Task& task) {
      return !task.arg && task.node == target.node;
    });
  });
  triggers.add(targets);
  if (base.header.next.empty()) triggers.release_deferred();
  return CheckpointAmended{base.header.at, state.take_deltas(), triggers.tasks(base.header.next, stamp),
                           triggers.waiting()};
}

Channels values_so_far(const Graph& graph, const Checkpoint& checkpoint) {
  if (checkpoint.progress.empty()) return checkpoint.values;
  const auto finished = finished_tasks(graph, checkpoint);
  if (finished.empty()) return checkpoint.values;
  ChannelEditor state(checkpoint.values);
  expire_ephemerals(graph, state);
  return reduce_all(graph, state, finished) ? state.channels() : checkpoint.values;
}

Result<> check_can_resume(const Graph& graph, const Thread& thread, const Checkpoint& checkpoint) {
  for (const Task& task : checkpoint.header.next) {
    const Node* node = graph.find_node(task.node);
    const bool has_subgraphs = thread.lineages.size() > 1;
    const Checkpoint* child =
        has_subgraphs ? thread.latest(child_namespace(checkpoint.header.at.ns, task)) : nullptr;
    if (!node || (child && !node->subgraph)) {
      return fail(
          Code::graph_changed,
          fmt::format("the thread stands at node \"{}\", which version {} of graph \"{}\" does not have; "
                      "resume it on a version that has, or send new input",
                      task.node, graph.version, graph.name));
    }
    if (child) RESPOOL_CHECK(check_can_resume(*node->subgraph, thread, *child));
  }
  return {};
}

}  // namespace respool
