// The half of RunCheck that runs tasks again.

#include <algorithm>

#include <fmt/format.h>

#include "graph/effects.h"
#include "graph/reducers.h"
#include "graph/replay/run_check.h"
#include "graph/run/graph_run.h"
#include "graph/run/pauses.h"
#include "graph/subgraphs.h"

namespace respool {
namespace {

std::optional<Finding> erasure_in(const Effects& effects) {
  for (const auto& [key, effect] : effects) {
    if (key.kind != EffectKind::store_read) continue;
    for (const Item& item : erased_items(effect)) {
      return Finding{.verdict = Verdict::memory_erased,
                     .message = fmt::format("it read version {} of \"{}\" in {}, which has since been erased",
                                            item.version, item.at.key, fmt::join(item.at.ns, "."))};
    }
  }
  return std::nullopt;
}

bool has_timed_out_call(const Effects& effects) {
  return std::ranges::any_of(effects, [](const auto& entry) {
    return entry.second.error && entry.second.error->code == Code::timed_out;
  });
}

}  // namespace

void RunCheck::on(const EffectRecorded& recorded) {
  has_begun_ = true;
  if (recorded.key.kind == EffectKind::answer || recorded.key.kind == EffectKind::clock) return;
  OpenTask& open = open_tasks_[recorded.task.id];
  open.task = recorded.task;
  open.calls.insert(recorded.key);
}

void RunCheck::on(const TaskFinished& finished) {
  has_begun_ = true;
  if (finished.cached) return;  // another run made its calls
  auto today = check_task(finished.task, TaskResult{finished.writes});
  if (!today) return;
  std::vector<Target>& targets = std::get<TaskResult>(*today).targets;
  if (!targets.empty() || !finished.targets.empty())
    substitute_ = TaskFinished{finished.task, finished.writes, std::move(targets)};
}

void RunCheck::on(const TaskPaused& paused) { check_task(paused.task, paused.interrupt); }

void RunCheck::on(const TaskFailed& failed) {
  const Checkpoint* checkpoint = thread_.find(failed.task.checkpoint.ns, failed.task.checkpoint.id);
  const bool ran_out_of_time = failed.failure.error.code == Code::timed_out && checkpoint &&
                               !has_timed_out_call(checkpoint->progress_of(failed.task.id).effects);
  if (ran_out_of_time) return check_calls_so_far(failed.task);
  check_task(failed.task, failed.failure.error);
}

std::optional<Ending> RunCheck::check_task(const TaskRef& task, const Ending& recorded) {
  const auto place = place_of(task);
  if (!place) return std::nullopt;
  std::optional<Finding> first;
  for (Ending& today : endings_of(*place)) {
    auto finding = compare_endings(recorded, today, context_->mask);
    if (!finding) return std::move(today);
    if (!first) first = std::move(finding);
  }
  report(&place->checkpoint, std::move(first), place->node.name);
  return std::nullopt;
}

void RunCheck::check_calls_so_far(const TaskRef& task) {
  const auto place = open_tasks_.contains(task.id) ? place_of(task) : std::nullopt;
  if (place && !place->node.subgraph) endings_of(*place);
  open_tasks_.erase(task.id);
  has_begun_ = true;
}

std::vector<Ending> RunCheck::endings_of(const Place& place) {
  if (place.node.subgraph) return endings_of_subgraph(place);
  Attempt attempt = attempt_at(place);
  if (place.task.node == kStart) attempt.given = {place.checkpoint.header.input};
  std::vector<Ending> endings;
  if (auto ending = run_again(place, attempt)) endings.push_back(std::move(*ending));
  return endings;
}

/// Of several tasks that failed or sent a command, the first to finish decided, and the log does not say
/// which that was.
std::vector<Ending> RunCheck::endings_of_subgraph(const Place& place) {
  Attempt attempt = attempt_at(place);
  if (auto input = subgraph_input(attempt); !input) return {std::move(input.error())};
  const Checkpoint* child = thread_.latest(child_namespace(place.checkpoint.header.at.ns, place.task));
  const std::size_t known = findings_.size();
  const Stops stops = child ? stops_at(*place.node.subgraph, *child) : Stops();
  if (findings_.size() > known) return {};
  if (stops.empty() || std::holds_alternative<Paused>(stops.front())) {
    const char* course = stops.empty() ? "goes on in its subgraph" : "pauses in its subgraph";
    report(&place.checkpoint, compare_courses("ends", course), place.node.name);
    return {};
  }
  std::vector<Ending> endings;
  for (const Stopped& stopped : stops) {
    const auto* error = std::get_if<Error>(&stopped);
    auto result =
        error ? fail(*error) : subgraph_result(attempt, child->values, std::get_if<Command>(&stopped));
    if (!result) {
      endings.emplace_back(std::move(result.error()));
      continue;
    }
    attempt.given = std::move(*result);
    if (auto ending = run_again(place, attempt)) endings.push_back(std::move(*ending));
  }
  return endings;
}

std::optional<Ending> RunCheck::run_again(const Place& place, const Attempt& attempt) {
  auto open = open_tasks_.extract(place.task.id);
  std::set<EffectKey> unmatched = open ? std::move(open.mapped().calls) : std::set<EffectKey>();
  const auto reports = [&](std::optional<Finding> finding) {
    return report(&place.checkpoint, std::move(finding), place.node.name);
  };
  if (reports(erasure_in(attempt.effects))) return std::nullopt;

  Outcome outcome = run_attempt(attempt);
  Ending& ending = *outcome.ending;
  if (const auto* waiting = std::get_if<Waiting>(&ending))
    outcome.answered.insert(outcome.answered.end(), waiting->calls.begin(), waiting->calls.end());
  // What an earlier run or attempt recorded may have been asked in another state, and was checked then.
  for (const Call& call : outcome.answered) {
    if (unmatched.erase(call.key) > 0 &&
        reports(compare_call(attempt.effects.at(call.key), call, context_->mask)))
      return std::nullopt;
  }
  // A node that stops short says more by how it stops than by the calls that it did not reach.
  if (!unmatched.empty() && std::holds_alternative<TaskResult>(ending)) {
    reports(dropped_call(*unmatched.begin(), attempt.effects.at(*unmatched.begin())));
    return std::nullopt;
  }
  if (std::holds_alternative<Command>(ending) && place.checkpoint.header.parents.empty())
    return no_parent_graph(place.node);
  return std::move(ending);
}

/// A task that sends a command to its parent, or asks the same question again, logs nothing.
RunCheck::Stops RunCheck::stops_of_task(const Place& place) {
  const Progress& progress = place.checkpoint.progress_of(place.task.id);
  if (progress.result) return {Finished{}};
  if (progress.failure && progress.failure->run == run_.id) return {progress.failure->error};
  if (progress.interrupt) return {Paused{}};
  if (place.node.subgraph) {
    const Checkpoint* child = thread_.latest(child_namespace(place.checkpoint.header.at.ns, place.task));
    const Stops stops = child ? stops_at(*place.node.subgraph, *child) : Stops();
    return !stops.empty() && std::holds_alternative<Paused>(stops.front()) ? stops : Stops();
  }
  for (Ending& ending : endings_of(place)) {
    if (auto* command = std::get_if<Command>(&ending)) return {std::move(*command)};
  }
  return {};
}

/// A node or a subgraph that is gone is reported with the step's opening.
std::optional<RunCheck::Place> RunCheck::place_of(const TaskRef& task) {
  has_begun_ = true;
  const Checkpoint* checkpoint = thread_.find(task.checkpoint.ns, task.checkpoint.id);
  const Graph* graph = graph_.at_namespace(task.checkpoint.ns);
  if (!checkpoint || !graph) return std::nullopt;
  check_opening(*graph, *checkpoint);
  const auto& indexes = open_steps_.at(checkpoint);
  const auto index = indexes.find(task.id);
  if (index == indexes.end() || index->second >= checkpoint->header.next.size()) return std::nullopt;
  const Task& planned = checkpoint->header.next[index->second];
  const Node* node = graph->find_node(planned.node);
  if (!node) return std::nullopt;
  return Place{*graph, *checkpoint, planned, *node};
}

Attempt RunCheck::attempt_at(const Place& place) const {
  const Progress& progress = place.checkpoint.progress_of(place.task.id);
  const auto& failure = progress.failure;
  const bool is_retry = failure && failure->retry_at && failure->run == run_.id;
  ChannelEditor state(place.checkpoint.values);
  initialise(place.graph, state);
  return {.run = context_,
          .graph = &place.graph,
          .node = &place.node,
          .task = place.task.id,
          .arg = place.task.arg,
          .values = state.channels(),
          .step = place.checkpoint.header.step + 1,
          .stop = last_step_of(place.checkpoint, run_),
          .number = is_retry ? failure->attempt + 1 : 1,
          .now = stamp_.now(),
          .effects = progress.effects};
}

}  // namespace respool
