#pragma once

#include <memory>

#include "graph/run/scope.h"

namespace respool {

/// Sees one task through: runs its node or subgraph, makes and records the calls that the node waits for,
/// runs it again with their results, and retries it when it fails.
class TaskRun : public std::enable_shared_from_this<TaskRun> {
 public:
  /// `done` may be called before this returns, and is not called once `cancellation` is requested.
  static void start(RunScope& scope, const Graph& graph, const Checkpoint& checkpoint, const Task& task,
                    std::int64_t stop, std::stop_token cancellation, std::function<void(Stopped)> done);

  TaskRun(RunScope& scope, const Graph& graph, const Checkpoint& checkpoint, const Task& task,
          std::int64_t stop, std::stop_token cancellation, std::function<void(Stopped)> done);

 private:
  /// What lasts for one attempt, and is dropped on a retry.
  struct Live {
    std::stop_token cancellation;
    std::optional<TaskResult> given;
    std::map<EffectKey, Blob> fetched;
    std::optional<EffectKey> permit;
    std::size_t written = 0;
    std::size_t open_calls = 0;
  };

  void begin();
  void begin_attempt();
  void limit_time(Duration timeout);
  void run_subgraph();
  void on_subgraph_stopped(Stopped stopped);
  void run_node();
  void on_outcome(Outcome outcome);

  void make_calls(std::vector<Call> calls);
  void make_call(Call call);
  void on_answer(EffectKey key, Effect effect, Result<Answer> answer, const std::string& message_id);
  void on_call_over();

  void finish(TaskResult result, bool cached);
  void pause(Interrupt interrupt);
  void fail_attempt(Error error);
  void stop_with(Stopped stopped);

  Attempt attempt() const;
  const Progress& progress() const { return checkpoint_.progress_of(task_.id); }
  TaskRef reference() const { return {checkpoint_.header.at, task_.id}; }
  /// `step`, to be skipped if this attempt is over by the time that it runs.
  Step unless_over(Step step);

  RunScope& scope_;
  const Graph& graph_;
  const Node& node_;
  const Checkpoint& checkpoint_;
  const Task& task_;
  std::int64_t stop_;
  std::stop_token cancellation_;
  std::function<void(Stopped)> done_;
  std::uint32_t number_ = 1;
  std::optional<Uuid> cache_key_;
  Live live_;
  std::stop_source timeout_{std::nostopstate};
  std::optional<std::stop_callback<Step>> cancels_timeout_;
};

}  // namespace respool
