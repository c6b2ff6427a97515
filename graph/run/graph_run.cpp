#include "graph/run/graph_run.h"

#include <fmt/format.h>

#include "graph/run/pauses.h"
#include "graph/run/task_run.h"

namespace respool {

std::optional<Stopped> stop_before_step(const Graph& graph, const RunSpec& run, const Thread& thread,
                                        const Checkpoint& checkpoint) {
  if (pauses_at(graph, checkpoint, run)) return Paused{};
  if (checkpoint.header.step + 1 > last_step_of(checkpoint, run)) {
    return Error{Code::recursion_limit,
                 fmt::format("the run reached its recursion limit of {} steps; if the graph is not stuck in "
                             "a loop, raise config.recursion_limit",
                             run.recursion_limit)};
  }
  if (checkpoint.header.next.empty()) return Finished{};
  // A step may have been planned by another version of the graph.
  if (auto runnable = check_can_resume(graph, thread, checkpoint); !runnable)
    return std::move(runnable.error());
  return std::nullopt;
}

void GraphRun::start(RunScope& scope, const Graph& graph, Place place, std::optional<Writes> input,
                     std::stop_token cancellation, std::function<void(Stopped)> done) {
  std::make_shared<GraphRun>(scope, graph, std::move(place), std::move(cancellation), std::move(done))
      ->begin(std::move(input));
}

GraphRun::GraphRun(RunScope& scope, const Graph& graph, Place place, std::stop_token cancellation,
                   std::function<void(Stopped)> done)
    : scope_(scope),
      graph_(graph),
      place_(std::move(place)),
      cancellation_(std::move(cancellation)),
      done_(std::move(done)) {}

void GraphRun::begin(std::optional<Writes> input) {
  const Checkpoint* base = scope_.host.thread().latest(place_.ns);
  stop_ = base ? last_step_of(*base, scope_.spec) : last_step_from(nullptr, scope_.spec.recursion_limit);
  if (!base) {
    scope_.host.commit(input_checkpoint(graph_, nullptr, std::move(*input), placement()));
  } else if (base->header.source != Source::input || base->header.run != scope_.spec.id) {
    scope_.host.commit(GraphResumed{place_.ns});
  }
  schedule_step();
}

void GraphRun::schedule_step() {
  Step step = [self = shared_from_this()] {
    if (!self->cancellation_.stop_requested()) self->open_step();
  };
  RunHost& host = scope_.host;
  const bool runs_no_node = latest().header.next.empty() || latest().header.source == Source::input;
  scope_.spec.durability == Durability::sync && !runs_no_node ? host.once_durable(std::move(step))
                                                              : host.soon(std::move(step));
}

void GraphRun::open_step() {
  const Checkpoint& checkpoint = latest();
  if (auto stopped = stop_before_step(graph_, scope_.spec, scope_.host.thread(), checkpoint))
    return done_(std::move(*stopped));

  step_ = Finished{};
  open_tasks_ = 1;  // so that tasks which finish at once cannot close the step before all have started
  for (const Task& task : checkpoint.header.next) {
    if (checkpoint.progress_of(task.id).result) continue;
    ++open_tasks_;
    TaskRun::start(
        scope_, graph_, checkpoint, task, stop_, cancellation_,
        [self = shared_from_this()](Stopped stopped) { self->on_task_stopped(std::move(stopped)); });
  }
  on_task_stopped(Finished{});
}

/// A task that fails or pauses does not stop its siblings, so that what they have done is kept.
void GraphRun::on_task_stopped(Stopped stopped) {
  if (stopped.index() > step_.index()) step_ = std::move(stopped);
  if (--open_tasks_ > 0) return;
  if (std::holds_alternative<Finished>(step_)) return close_step();
  // Nobody should be asked to answer a step whose writes already conflict.
  if (std::holds_alternative<Paused>(step_) && place_.ns.empty()) {
    if (auto trial = loop_checkpoint(graph_, latest(), placement()); !trial) step_ = std::move(trial.error());
  }
  done_(std::move(step_));
}

void GraphRun::close_step() {
  auto saved = loop_checkpoint(graph_, latest(), placement());
  if (!saved) return done_(std::move(saved.error()));
  scope_.host.commit(std::move(*saved));
  schedule_step();
}

Placement GraphRun::placement() const {
  return {.thread = scope_.host.thread(),
          .stamp = scope_.host.stamp(),
          .ns = place_.ns,
          .run = scope_.spec.id,
          .labels = scope_.labels,
          .parents = place_.parents,
          .stop = stop_,
          .hidden = scope_.spec.durability == Durability::exit};
}

}  // namespace respool
