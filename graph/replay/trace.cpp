#include "graph/replay/trace.h"

#include <algorithm>
#include <map>

namespace respool {
namespace {

class StepTracer {
 public:
  void take(const RecordedEvent& recorded) {
    now_ = recorded.time;
    event_ = &recorded.event;
    std::visit([this](const auto& typed) { this->on(typed); }, recorded.event);
  }

  std::vector<StepTrace> finish() {
    if (has_client_) std::ranges::stable_sort(steps_, {}, [](const StepTrace& step) { return step.from.id; });
    return std::move(steps_);
  }

 private:
  struct OpenStep {
    std::size_t index = 0;
    std::map<TaskId, std::size_t> tasks;  // each one's last attempt
  };

  void on(const RunStarted& started) {
    run_ = started.run;
    run_began_ = now_;
    open_.clear();
  }

  void on(const RunSeen& seen) { run_ = seen.run; }

  void on(const RunEnded& ended) {
    if (ended.run != run_) return;
    run_ = {};
    open_.clear();
  }

  /// An input or a fork only sets out the step that follows it.
  void on(const CheckpointSaved& saved) {
    const CheckpointHeader& header = saved.header;
    saved_at_[header.at.id] = now_;
    has_client_ |= header.client.has_value();
    // A client's writes may arrive before their checkpoint, which says whose run they are.
    if (const auto early = open_.find(header.at.id); early != open_.end())
      steps_[early->second.index].run = run_;
    if (header.source == Source::input || header.source == Source::fork) return;
    const auto open = open_.find(header.parent);
    if (open != open_.end() && steps_[open->second.index].result) open_.erase(open);
    StepTrace& step = steps_[open_step({header.at.ns, header.parent}).index];
    if (step.tasks.empty()) step.began = now_;
    if (header.run) step.run = header.run;
    step.result = &saved;
    if (!header.client) open_.erase(header.parent);  // a client's writes may still be on their way
  }

  void on(const EffectRecorded& recorded) {
    TaskTrace& task = open_task(recorded.task);
    const auto is_its_announcement = [&](const CallTrace& call) {
      return call.event->key == recorded.key && !call.event->effect.result && !call.event->effect.error;
    };
    const auto announced = std::ranges::find_if(task.calls, is_its_announcement);
    if (announced != task.calls.end()) {
      *announced = {&recorded, announced->began, now_};
    } else {
      // Only the end of a call is logged. Tool calls in a row were made together.
      const bool is_beside = recorded.key.kind == EffectKind::tool && !task.calls.empty() &&
                             task.calls.back().event->key.kind == EffectKind::tool;
      task.calls.push_back({&recorded, is_beside ? task.calls.back().began : task.ended, now_});
    }
    task.ended = now_;
  }

  void on(const TaskFinished& finished) { end(finished.task); }
  void on(const TaskPaused& paused) { end(paused.task); }
  void on(const TaskFailed& failed) { end(failed.task); }
  void on(const WritesSaved& saved) { open_task(saved.task).ended = now_; }

  template <class Other>
  void on(const Other& /*event*/) {}

  void end(const TaskRef& reference) {
    TaskTrace& task = open_task(reference);
    task.ending = event_;
    task.ended = now_;
  }

  OpenStep& open_step(const CheckpointRef& from) {
    const auto [open, is_new] = open_.try_emplace(from.id, OpenStep{steps_.size()});
    if (is_new) {
      const auto saved = saved_at_.find(from.id);
      const Time began = saved == saved_at_.end() ? now_ : std::max(saved->second, run_began_);
      steps_.push_back({.from = from, .run = run_, .began = began});
    }
    steps_[open->second.index].ended = now_;
    return open->second;
  }

  TaskTrace& open_task(const TaskRef& reference) {
    OpenStep& open = open_step(reference.checkpoint);
    StepTrace& step = steps_[open.index];
    const auto [last, is_first] = open.tasks.try_emplace(reference.id);
    if (!is_first && !step.tasks[last->second].ending) return step.tasks[last->second];
    Time began = step.began;
    if (!is_first) {
      const TaskTrace& earlier = step.tasks[last->second];
      const auto* failed = std::get_if<TaskFailed>(earlier.ending);
      began = std::min(now_, failed ? failed->failure.retry_at.value_or(earlier.ended) : earlier.ended);
    }
    last->second = step.tasks.size();
    return step.tasks.emplace_back(TaskTrace{reference.id, began, began});
  }

  std::vector<StepTrace> steps_;
  std::map<CheckpointId, OpenStep> open_;
  std::map<CheckpointId, Time> saved_at_;
  RunId run_;
  Time run_began_;
  Time now_;
  bool has_client_ = false;
  const ThreadEvent* event_ = nullptr;
};

}  // namespace

std::vector<StepTrace> trace_steps(const Recording& recording) {
  StepTracer tracer;
  for (const RecordedEvent& recorded : recording.events) tracer.take(recorded);
  return tracer.finish();
}

}  // namespace respool
