#include "graph/replay/steps.h"

#include <algorithm>

#include "graph/effects.h"
#include "graph/replay/changes.h"
#include "graph/replay/replay.h"
#include "graph/replay/trace.h"
#include "graph/saver/native_form.h"
#include "graph/views.h"

namespace respool {
namespace {

// Each prompt holds a whole conversation, so a page of a long thread ends early.
constexpr std::size_t kFullPageBytes = 16 * kMebibyte;

double milliseconds_between(Time began, Time ended) {
  return std::chrono::duration<double, std::milli>(ended - began).count();
}

std::optional<Checkpoint> readable(const Checkpoint* checkpoint) {
  if (!checkpoint) return std::nullopt;
  return checkpoint->header.client ? native_form(*checkpoint) : *checkpoint;
}

/// How a task that a client ran stands now. Its earlier attempts leave no trace but their calls.
ThreadEvent ending_of_client_task(const Progress& progress) {
  if (progress.result) return TaskFinished{.writes = progress.result->writes};
  if (progress.interrupt) return TaskPaused{.interrupt = *progress.interrupt};
  return progress.failure ? ThreadEvent(TaskFailed{.failure = *progress.failure}) : ThreadEvent();
}

struct TokenCount {
  std::int64_t input = 0;
  std::int64_t output = 0;

  void add(const Effect& call) {
    const Json answer = json_of(call.result);
    const auto count = [&](std::string_view key) {
      const Json& number = member(member(answer, "usage_metadata"), key);
      return number.is_number_integer() ? number.get<std::int32_t>() : 0;
    };
    input += count("input_tokens");
    output += count("output_tokens");
  }
};

class StepWriter {
 public:
  StepWriter(JsonWriter& out, const Thread& thread, std::size_t max_messages)
      : out_(out), thread_(thread), max_messages_(max_messages) {}

  void write(const StepTrace& step) {
    const auto from = readable(step.from.id ? thread_.find(step.from.ns, step.from.id) : nullptr);
    const auto result =
        readable(step.result ? thread_.find(step.from.ns, step.result->header.at.id) : nullptr);
    out_.begin_object().key("step").number(from ? from->header.step + 1 : 0);
    out_.key("source").text(name_of(result ? result->header.source : Source::loop));
    write_id("run_id", step.run.text);
    out_.key("checkpoint_ns").text(step.from.ns);
    write_id("checkpoint_id", step.from.id.text);
    write_id("result_checkpoint_id", result ? result->header.at.id.text : "");
    out_.key("started_at").text(iso_time(step.began));
    out_.key("ms").json(milliseconds_between(step.began, step.ended));
    write_tasks(step, from ? &*from : nullptr);
    out_.key("next").begin_array();
    for (const Task& task : result ? std::span(result->header.next) : std::span<const Task>())
      out_.text(task.node);
    out_.end_array();
    if (result && step.tasks.empty())
      out_.key("changes").json(changes_between(from ? from->values : Channels(), result->values));
    out_.end_object();
  }

 private:
  void write_tasks(const StepTrace& step, const Checkpoint* from) {
    std::map<TaskId, const Task*> planned;
    for (const Task& task : from ? std::span(from->header.next) : std::span<const Task>())
      planned[task.id] = &task;
    out_.key("tasks").begin_array();
    for (TaskTrace task : step.tasks) {
      const ThreadEvent saved =
          from && from->header.client ? ending_of_client_task(from->progress_of(task.id)) : ThreadEvent();
      if (!task.ending) task.ending = &saved;
      write_task(task, planned[task.id]);
    }
    out_.end_array();
  }

  void write_task(const TaskTrace& task, const Task* planned) {
    out_.begin_object().key("id").text(task.id.text);
    write_id("node", planned ? planned->node : "");
    if (planned && planned->arg) write_member("input", planned->arg);
    out_.key("ms").json(milliseconds_between(task.began, task.ended)).key("calls").begin_array();
    for (const CallTrace& call : task.calls) write_call(call);
    out_.end_array().key("status");
    if (const auto* finished = std::get_if<TaskFinished>(task.ending)) {
      write_update(out_.text(finished->cached ? "cached" : "finished").key("writes"), finished->writes);
    } else if (const auto* paused = std::get_if<TaskPaused>(task.ending)) {
      out_.text("paused");
      write_member("question", paused->interrupt.value);
    } else if (const auto* failed = std::get_if<TaskFailed>(task.ending)) {
      out_.text("failed");
      write_error(failed->failure.error);
    } else {
      out_.text("unfinished");
    }
    out_.end_object();
  }

  void write_call(const CallTrace& call) {
    const EffectKind kind = call.event->key.kind;
    const Effect& effect = call.event->effect;
    out_.begin_object().key("kind").text(name_of(kind));
    // A client reports its calls afterwards, and says how long they took.
    const Json reported = thread_.has_client ? member(json_of(effect.request), "ms") : Json();
    out_.key("ms").json(reported.is_number() ? reported : Json(milliseconds_between(call.began, call.ended)));
    write_member("request", effect.request);
    if (effect.system) write_member("system", effect.system);
    if (const std::size_t count = effect.messages.size(); count > 0) {
      const std::size_t omitted = count - std::min(count, max_messages_);
      Value::of(effect.messages.slice(omitted, count)).write(out_.key("messages"));
      out_.key("messages_omitted").json(omitted);
    }
    write_member("result", effect.result);
    if (effect.error) write_error(*effect.error);
    if (effect.items) Value::of(*effect.items).write(out_.key("items"));
    if (kind == EffectKind::store_read) out_.key("erased").raw(references_to(erased_items(effect)).bytes());
    out_.end_object();
  }

  void write_error(const Error& error) {
    out_.key("error").json({{"error", name_of(error.code)}, {"message", error.message}});
  }

  void write_member(std::string_view key, const Blob& blob) { write_blob(out_.key(key), blob); }

  void write_id(std::string_view key, const std::string& id) {
    id.empty() ? out_.key(key).null() : out_.key(key).text(id);
  }

  JsonWriter& out_;
  const Thread& thread_;
  std::size_t max_messages_;
};

void write_tokens(JsonWriter& out, const std::vector<StepTrace>& steps) {
  TokenCount tokens;
  for (const StepTrace& step : steps) {
    for (const TaskTrace& task : step.tasks) {
      for (const CallTrace& call : task.calls) {
        if (call.event->key.kind == EffectKind::model) tokens.add(call.event->effect);
      }
    }
  }
  out.key("input_tokens").number(tokens.input).key("output_tokens").number(tokens.output);
}

/// Checkpoint ids are unique within a thread, so a subgraph's needs no namespace.
Result<const Checkpoint*> checkpoint_anywhere(const Thread& thread, const CheckpointId& id) {
  for (const auto& [ns, lineage] : thread.lineages) {
    if (const Checkpoint* found = thread.find(ns, id)) return found;
  }
  return fail(no_checkpoint(id));
}

}  // namespace

Result<std::string> describe_steps(const Recording& recording, const StepQuery& query) {
  const Thread thread = thread_after(recording);
  std::vector<StepTrace> steps = trace_steps(recording);
  if (query.run) std::erase_if(steps, [&](const StepTrace& step) { return step.run != query.run; });
  if (query.run && steps.empty()) RESPOOL_CHECK(find_run(thread, recording.thread, query.run));

  JsonWriter out;
  out.begin_object().key("thread_id").text(recording.thread.text).key("steps").begin_array();
  StepWriter writer(out, thread, query.max_messages);
  std::set<RunId> runs = {query.run};
  std::size_t at = query.offset;
  for (; at < std::min(steps.size(), query.offset + query.limit) && out.size() < kFullPageBytes; ++at) {
    writer.write(steps[at]);
    runs.insert(steps[at].run);
  }
  out.end_array().key("next_offset").json(at < steps.size() ? Json(at) : Json()).key("runs").begin_array();
  for (const RunId& id : runs) {
    if (const Run* run = thread.find(id)) ThreadView(out, recording.thread, thread).write_run(*run);
  }
  write_tokens(out.end_array(), steps);
  return out.end_object().take();
}

Result<std::string> describe_changes(const Recording& recording, const CheckpointId& from,
                                     const CheckpointId& to) {
  const Thread thread = thread_after(recording);
  RESPOOL_TRY(before, checkpoint_anywhere(thread, from));
  RESPOOL_TRY(after, checkpoint_anywhere(thread, to));
  return to_text({{"from", before->header.at.id.text},
                  {"to", after->header.at.id.text},
                  {"changes", changes_between(readable(before)->values, readable(after)->values)}});
}

}  // namespace respool
