#include "graph/run/task_run.h"

#include <cmath>

#include <boost/hof/match.hpp>
#include <fmt/format.h>

#include "graph/run/graph_run.h"
#include "graph/subgraphs.h"

namespace respool {
namespace {

bool may_pass(const Error& error) {
  switch (error.code) {
    case Code::node_failed:
    case Code::model_failed:
    case Code::tool_failed:
    case Code::timed_out:
    case Code::overloaded: return true;
    default: return false;
  }
}

std::optional<Time> retry_time(const std::optional<RetryPolicy>& policy, const Failure& failure,
                               Stamp& stamp) {
  if (!policy || failure.attempt >= policy->max_attempts) return std::nullopt;
  if (!(policy->retry_on ? policy->retry_on(failure.error) : may_pass(failure.error))) return std::nullopt;
  using Seconds = std::chrono::duration<double>;
  const Seconds backoff = policy->initial_interval * std::pow(policy->backoff_factor, failure.attempt - 1);
  const double wait = std::min<Seconds>(backoff, policy->max_interval).count();
  return stamp.now() + from_seconds(wait + (policy->jitter ? stamp.fraction() : 0));
}

}  // namespace

void TaskRun::start(RunScope& scope, const Graph& graph, const Checkpoint& checkpoint, const Task& task,
                    std::int64_t stop, std::stop_token cancellation, std::function<void(Stopped)> done) {
  std::make_shared<TaskRun>(scope, graph, checkpoint, task, stop, std::move(cancellation), std::move(done))
      ->begin();
}

TaskRun::TaskRun(RunScope& scope, const Graph& graph, const Checkpoint& checkpoint, const Task& task,
                 std::int64_t stop, std::stop_token cancellation, std::function<void(Stopped)> done)
    : scope_(scope),
      graph_(graph),
      node_(*graph.find_node(task.node)),
      checkpoint_(checkpoint),
      task_(task),
      stop_(stop),
      cancellation_(std::move(cancellation)),
      done_(std::move(done)),
      live_{cancellation_} {}

void TaskRun::begin() {
  const auto& failure = progress().failure;
  const bool is_retry = failure && failure->retry_at && failure->run == scope_.spec.id;
  if (is_retry) {
    number_ = failure->attempt + 1;
    return scope_.host.at(*failure->retry_at, unless_over([this] { begin_attempt(); }));
  }
  // A restart does not give a task more attempts, but a retry of the subgraph around it does.
  const bool has_given_up = failure && failure->run == scope_.spec.id;
  if (has_given_up && scope_.given_up.insert(task_.id).second) return done_(failure->error);

  if (node_.options.cache) {
    cache_key_ = cache_key(attempt());
    if (auto cached = scope_.cache.find(*cache_key_, scope_.host.stamp().now()))
      return finish(std::move(*cached), true);
  }
  begin_attempt();
}

void TaskRun::begin_attempt() {
  if (node_.options.timeout) limit_time(*node_.options.timeout);
  if (node_.subgraph) return run_subgraph();
  if (task_.node == kStart) live_.given = {checkpoint_.header.input};
  run_node();
}

void TaskRun::limit_time(Duration timeout) {
  timeout_ = std::stop_source();
  cancels_timeout_.emplace(cancellation_, [source = timeout_]() mutable { source.request_stop(); });
  live_.cancellation = timeout_.get_token();
  scope_.host.at(scope_.host.stamp().now() + timeout, unless_over([this, timeout] {
                   const double seconds = std::chrono::duration<double>(timeout).count();
                   fail_attempt({Code::timed_out,
                                 fmt::format("node \"{}\" took more than its {} s", node_.name, seconds)});
                 }));
}

void TaskRun::run_subgraph() {
  const Graph& subgraph = *node_.subgraph;
  auto input = subgraph_input(attempt());
  if (!input) return fail_attempt(std::move(input.error()));
  GraphRun::Place place{child_namespace(checkpoint_.header.at.ns, task_), checkpoint_.header.parents};
  place.parents.push_back(checkpoint_.header.at);
  GraphRun::start(
      scope_, subgraph, std::move(place), std::move(*input), live_.cancellation,
      [self = shared_from_this()](Stopped stopped) { self->on_subgraph_stopped(std::move(stopped)); });
}

/// The subgraph's whole output, or its command, becomes this task's result; then the node's edges run.
void TaskRun::on_subgraph_stopped(Stopped stopped) {
  if (auto* error = std::get_if<Error>(&stopped)) return fail_attempt(std::move(*error));
  if (std::holds_alternative<Paused>(stopped)) return stop_with(Paused{});
  const Channels& values =
      scope_.host.thread().latest(child_namespace(checkpoint_.header.at.ns, task_))->values;
  auto result = subgraph_result(attempt(), values, std::get_if<Command>(&stopped));
  if (!result) return fail_attempt(std::move(result.error()));
  live_.given = std::move(*result);
  run_node();
}

void TaskRun::run_node() {
  Attempt pass = attempt();
  live_.permit.reset();
  const bool streams = scope_.streams(Topic::custom);
  const auto publish = [this](const std::string& data) {
    scope_.outlet->write_custom(reference(), Blob(data), scope_.context->mask);
  };
  if (node_.options.quick || (pass.given && node_.conditional_edges.empty())) {
    if (streams) pass.on_write = publish;
    return on_outcome(run_attempt(pass));
  }
  const auto back = [inbox = scope_.host.inbox(), self = shared_from_this(),
                     token = live_.cancellation](Step step) {
    inbox([self, token, step = std::move(step)] {
      if (!token.stop_requested()) step();
    });
  };
  if (streams)
    pass.on_write = [back, publish](std::string data) {
      back([publish, data = std::move(data)] { publish(data); });
    };
  scope_.host.on_worker(*scope_.context, [this, back, pass = std::move(pass)] {
    if (pass.cancellation.stop_requested()) return;
    back([this, outcome = run_attempt(pass)]() mutable { on_outcome(std::move(outcome)); });
  });
}

void TaskRun::on_outcome(Outcome outcome) {
  live_.written = outcome.written;
  for (auto& [key, effect] : outcome.learned)
    scope_.host.commit(EffectRecorded{reference(), key, std::move(effect)});
  const auto to_parent = [this](Command& command) {
    if (!checkpoint_.header.parents.empty()) return stop_with(std::move(command));
    fail_attempt(no_parent_graph(node_));
  };
  std::visit(boost::hof::match([this](TaskResult& result) { finish(std::move(result), false); },
                               [this](Waiting& waiting) { make_calls(std::move(waiting.calls)); },
                               [this](Interrupt& interrupt) { pause(std::move(interrupt)); },
                               [this](Error& error) { fail_attempt(std::move(error)); }, to_parent),
             *outcome.ending);
}

void TaskRun::finish(TaskResult result, bool cached) {
  const auto& policy = node_.options.cache;
  // What a person answered holds for their thread alone.
  const bool was_answered = progress().effects.contains({EffectKind::answer, 0});
  if (cache_key_ && !cached && !was_answered) {
    scope_.cache.keep(*cache_key_, result,
                      policy->ttl ? scope_.host.stamp().now() + *policy->ttl : Time::max());
  }
  scope_.host.commit(TaskFinished{reference(), std::move(result.writes), std::move(result.targets), cached});
  stop_with(Finished{});
}

/// An unanswered task runs again with its step, since the state or the config may have changed its question.
void TaskRun::pause(Interrupt interrupt) {
  const auto& asked = progress().interrupt;
  const bool is_repeat =
      asked && asked->id == interrupt.id && asked->value == interrupt.value && !progress().failure;
  if (!is_repeat) scope_.host.commit(TaskPaused{reference(), std::move(interrupt)});
  stop_with(Paused{});
}

void TaskRun::fail_attempt(Error error) {
  timeout_.request_stop();
  live_ = {cancellation_};
  Failure failure{std::move(error), scope_.spec.id, number_++};
  failure.retry_at = retry_time(node_.options.retry, failure, scope_.host.stamp());
  scope_.host.commit(TaskFailed{reference(), failure});
  if (failure.retry_at) return scope_.host.at(*failure.retry_at, unless_over([this] { begin_attempt(); }));
  scope_.given_up.insert(task_.id);
  stop_with(std::move(failure.error));
}

void TaskRun::stop_with(Stopped stopped) {
  timeout_.request_stop();
  if (std::holds_alternative<Paused>(stopped) || std::holds_alternative<Command>(stopped))
    scope_.host.commit(TaskSuspended{reference()});
  done_(std::move(stopped));
}

Attempt TaskRun::attempt() const {
  return {.run = scope_.context,
          .graph = &graph_,
          .node = &node_,
          .task = task_.id,
          .arg = task_.arg,
          .values = checkpoint_.values,
          .step = checkpoint_.header.step + 1,
          .stop = stop_,
          .number = number_,
          .now = scope_.host.stamp().now(),
          .given = live_.given,
          .effects = progress().effects,
          .fetched = live_.fetched,
          .permit = live_.permit,
          .written = live_.written,
          .cancellation = live_.cancellation};
}

Step TaskRun::unless_over(Step step) {
  return [self = shared_from_this(), token = live_.cancellation, step = std::move(step)] {
    if (!token.stop_requested()) step();
  };
}

}  // namespace respool
