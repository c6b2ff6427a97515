// The half of RunCheck that checks checkpoints and the end of the run.

#include "graph/replay/run_check.h"

#include <algorithm>

#include <boost/hof/match.hpp>

#include "graph/commands.h"
#include "graph/reducers.h"
#include "graph/run/graph_run.h"
#include "graph/subgraphs.h"

namespace respool {
namespace {

constexpr const char* kGoesOn = "goes on";

/// A channel at its initial value says no more than an absent one, so a new channel is no difference.
Channels values_after(const Graph& graph, const Checkpoint* base, const std::vector<Delta>& deltas) {
  Channels values = base ? base->values : Channels();
  for (const Delta& delta : deltas) apply_delta(values, delta);
  ChannelEditor state(std::move(values));
  initialise(graph, state);
  return state.channels();
}

bool is_same_delta(const Delta& a, const Delta& b) {
  return std::tie(a.channel, a.edit, a.at, a.removed, a.value.shape, a.value.blob) ==
             std::tie(b.channel, b.edit, b.at, b.removed, b.value.shape, b.value.blob) &&
         a.value.list.to_vector() == b.value.list.to_vector();
}

/// Equal deltas spare comparing whole states, which grow with the thread.
std::optional<Finding> compare_deltas(const Graph& graph, const Checkpoint& base,
                                      const std::vector<Delta>& recorded, const std::vector<Delta>& today) {
  if (std::ranges::equal(recorded, today, is_same_delta)) return std::nullopt;
  return compare_states(values_after(graph, &base, recorded), values_after(graph, &base, today));
}

std::string course_of_run(const Stopped& stopped) {
  return std::visit(
      boost::hof::match([](const Finished& /*finished*/) -> std::string { return "ends"; },
                        [](const Paused& /*paused*/) -> std::string { return "pauses"; },
                        [](const Command& /*command*/) -> std::string { return "hands over to its parent"; },
                        [](const Error& error) { return course_of(error); }),
      stopped);
}

std::string only_node_of(const Checkpoint& checkpoint) {
  return checkpoint.header.next.size() == 1 ? checkpoint.header.next.front().node : "";
}

}  // namespace

std::optional<ThreadEvent> RunCheck::check(const ThreadEvent& event, Time time) {
  stamp_ = Stamp(time, {});
  std::visit([this](const auto& typed) { this->on(typed); }, event);
  return std::exchange(substitute_, std::nullopt);
}

void RunCheck::on(const CheckpointSaved& saved) {
  has_begun_ = true;
  const CheckpointHeader& header = saved.header;
  const Checkpoint* base = header.parent ? thread_.find(header.at.ns, header.parent) : nullptr;
  // A subgraph that is gone is reported with the task that ran it.
  const Graph* graph = graph_.at_namespace(header.at.ns);
  if (graph && header.source == Source::input) check_input(*graph, base, saved);
  if (graph && header.source == Source::loop && base) check_step(*graph, *base, saved);
}

void RunCheck::check_input(const Graph& graph, const Checkpoint* base, const CheckpointSaved& saved) {
  const CheckpointHeader& header = saved.header;
  if (!header.parents.empty()) {
    const TaskRef task{header.parents.back(), {header.at.ns.substr(header.at.ns.rfind(':') + 1)}};
    const auto place = place_of(task);
    if (!place) return;
    const auto input = subgraph_input(attempt_at(*place));
    report(&place->checkpoint,
           input ? compare_writes(header.input, *input) : compare_courses(kGoesOn, course_of(input.error())),
           place->node.name);
  }
  if (base) return;
  // A channel that gains, loses or changes the kind of its initial value shows once it is written.
  Channels recorded = values_after(graph, nullptr, saved.deltas);
  Channels today = values_after(graph, nullptr, {});
  for (auto& [name, value] : recorded) {
    const auto other = today.find(name);
    const bool is_comparable =
        other != today.end() && other->second.to_json().type() == value.to_json().type();
    if (!is_comparable) today[name] = value;
  }
  auto finding = compare_states(recorded, today);
  if (finding) finding->message = "a channel begins with another value";
  report(nullptr, std::move(finding));
}

void RunCheck::check_step(const Graph& graph, const Checkpoint& base, const CheckpointSaved& saved) {
  check_opening(graph, base);
  open_steps_.erase(&base);
  const std::string node = only_node_of(base);
  const auto today = loop_checkpoint(graph, base, placement_after(base));
  if (!today) {
    report(&base, compare_courses(kGoesOn, course_of(today.error())), node);
  } else if (!report(&base, compare_deltas(graph, base, saved.deltas, today->deltas), node)) {
    report(&base, compare_next(saved.header.next, today->header.next), node);
  }
}

void RunCheck::check_opening(const Graph& graph, const Checkpoint& checkpoint) {
  const auto [step, is_new] = open_steps_.try_emplace(&checkpoint);
  if (!is_new) return;
  for (const Task& task : checkpoint.header.next) step->second.emplace(task.id, step->second.size());
  if (const auto stopped = stop_before_step(graph, run_, thread_, checkpoint))
    report(&checkpoint, compare_courses(kGoesOn, course_of_run(*stopped)), only_node_of(checkpoint));
}

void RunCheck::on(const CheckpointAmended& amended) {
  has_begun_ = true;
  const Checkpoint* base = thread_.find(amended.at.ns, amended.at.id);
  if (!base) return;
  const auto today = amend(graph_, *base, {run_.update, run_.go_to}, stamp_);
  if (!today) {
    report(base, compare_courses(kGoesOn, course_of(today.error())));
  } else if (!report(base, compare_deltas(graph_, *base, amended.deltas, today->deltas))) {
    report(base, compare_next(amended.next, today->next));
  }
}

void RunCheck::on(const RunEnded& ended) {
  if (ended.run != run_.id) return;
  const bool was_cut_off =
      ended.status == RunStatus::interrupted || (ended.error && ended.error->code == Code::context_lost);
  if (was_cut_off) {
    while (!open_tasks_.empty()) check_calls_so_far(TaskRef(open_tasks_.begin()->second.task));
    return;
  }
  const Checkpoint* latest = thread_.latest();
  const auto opening = has_begun_ ? ThreadEvents() : open_run(thread_, graph_, run_, {}, stamp_);
  Stops stops;
  if (!opening) {
    stops.emplace_back(opening.error());
  } else if (latest) {
    stops = stops_at(graph_, *latest);
  }
  const bool is_over = !latest || latest->header.next.empty();
  // A pause after the last step leaves the thread as an end does.
  if (is_over && !stops.empty() && std::holds_alternative<Paused>(stops.front())) stops = {Finished{}};
  const std::string recorded = course_of_run(ended.error ? Stopped(*ended.error)
                                             : is_over   ? Stopped(Finished{})
                                                         : Stopped(Paused{}));
  if (std::ranges::find(stops, recorded, course_of_run) != stops.end()) return;
  report(latest, compare_courses(recorded, stops.empty() ? kGoesOn : course_of_run(stops.front())),
         latest ? only_node_of(*latest) : "");
}

RunCheck::Stops RunCheck::stops_at(const Graph& graph, const Checkpoint& checkpoint) {
  if (auto stopped = stop_before_step(graph, run_, thread_, checkpoint)) return {std::move(*stopped)};
  Stops gravest{Finished{}};
  for (const Task& task : checkpoint.header.next) {
    const Stops stops = stops_of_task({graph, checkpoint, task, *graph.find_node(task.node)});
    if (stops.empty()) return {};
    if (stops.front().index() > gravest.front().index()) gravest.clear();
    if (gravest.empty() || stops.front().index() == gravest.front().index())
      gravest.insert(gravest.end(), stops.begin(), stops.end());
  }
  const bool is_finished = std::holds_alternative<Finished>(gravest.front());
  const bool is_paused = std::holds_alternative<Paused>(gravest.front());
  if (is_finished || (is_paused && checkpoint.header.at.ns.empty())) {
    if (auto next = loop_checkpoint(graph, checkpoint, placement_after(checkpoint)); !next)
      return {std::move(next.error())};
  }
  return is_finished ? Stops() : gravest;
}

Placement RunCheck::placement_after(const Checkpoint& checkpoint) {
  return {.thread = thread_, .stamp = stamp_, .ns = checkpoint.header.at.ns};
}

bool RunCheck::report(const Checkpoint* at, std::optional<Finding> finding, const std::string& node) {
  if (!finding) return false;
  if (finding->verdict == Verdict::differs && !reported_.insert(at).second) return true;
  finding->node = node;
  finding->run = run_.id;
  if (at) {
    finding->from = at->header.at;
    finding->step = at->header.step + 1;
  }
  findings_.push_back(std::move(*finding));
  return true;
}

}  // namespace respool
