#include "graph/saver/native_form.h"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "graph/commands.h"

namespace respool {
namespace {

constexpr std::string_view kBranchPrefix = "branch:to:";
constexpr std::string_view kJoinPrefix = "join:";
constexpr std::string_view kPullPath = "~__pregel_pull, ";

bool is_internal_channel(std::string_view channel) {
  return (channel.starts_with("__") && channel != kWholeState) || channel.starts_with("branch:") ||
         channel.starts_with(kJoinPrefix);
}

/// The node that a channel which holds `value` sets off; empty if there is none.
std::string_view node_set_off(std::string_view channel, const Value& value) {
  if (channel == "__start__") return channel;
  if (channel.starts_with(kBranchPrefix)) return channel.substr(kBranchPrefix.size());
  if (!channel.starts_with(kJoinPrefix)) return {};
  // "join:a+b:c" holds those of a and b that have arrived.
  const bool is_full = std::cmp_greater(value.to_json().size(), std::ranges::count(channel, '+'));
  return is_full ? channel.substr(channel.rfind(':') + 1) : std::string_view();
}

/// The one task that has a question open, if it was moved from another saver. Those give no task's path back,
/// so the copy has a made-up one, which names no node.
TaskId moved_asker(const Checkpoint& checkpoint) {
  const std::vector<OpenQuestion> questions = client_questions(checkpoint);
  if (questions.empty() || questions.front().task != questions.back().task) return {};
  const TaskId& asker = questions.front().task;
  return checkpoint.progress_of(asker).path.starts_with('~') ? TaskId() : asker;
}

std::vector<Task> next_of(const Checkpoint& checkpoint) {
  std::map<std::string, TaskId, std::less<>> by_path;
  for (const auto& [id, progress] : checkpoint.progress) by_path[progress.path] = id;
  std::vector<Task> next;
  for (const auto& [channel, value] : checkpoint.values) {
    const std::string node(node_set_off(channel, value));
    if (!node.empty()) next.push_back({by_path[std::string(kPullPath) + node], node});
    if (channel != "__pregel_tasks") continue;
    std::size_t index = 0;
    for (const Json& send : value.to_json()) {
      const TaskId& id = by_path[fmt::format("~__pregel_push, {:010}, {:010}", index++, 0)];
      if (send.is_array() && send.size() >= 2 && send[0].is_string())
        next.push_back({id, send[0].get<std::string>(), blob_of(send[1])});
    }
  }
  if (next.size() == 1 && !next[0].id) next[0].id = moved_asker(checkpoint);
  return next;
}

Interrupt interrupt_in(const Json& saved) {
  const Json& asked = saved.is_array() && !saved.empty() ? saved[0] : saved;
  return {std::string(text_member(asked, "id")), blob_of(member(asked, "value"))};
}

Channels users_values(const Checkpoint& checkpoint) {
  Channels values;
  for (const auto& [channel, value] : checkpoint.values) {
    if (!is_internal_channel(channel)) values.emplace(channel, value);
  }
  return values;
}

Progress native_progress(const std::vector<SavedWrite>& saved) {
  Progress progress;
  for (const auto& [index, channel, value] : saved) {
    if (index == kInterruptWriteIndex) progress.interrupt = interrupt_in(value.to_json());
    if (index == kErrorWriteIndex) {
      const Json error = value.to_json();
      progress.failure =
          Failure{Error{Code::node_failed, error.is_string() ? error.get<std::string>() : to_text(error)}};
    }
    if (index < 0) continue;
    if (!progress.result) progress = {.result = TaskResult()};
    if (!is_internal_channel(channel)) progress.result->writes.push_back({channel, value});
  }
  return progress;
}

/// Whether it names a user who is neither its thread's nor its parent's.
bool brings_user(const Thread& thread, const CheckpointHeader& header, const Checkpoint* parent) {
  if (parent && parent->header.labels == header.labels) return false;
  const std::string user = user_of(json_of(header.labels));
  return !user.empty() && user != thread.about.subject &&
         (!parent || user != user_of(json_of(parent->header.labels)));
}

}  // namespace

Checkpoint native_form(const Checkpoint& checkpoint) {
  Checkpoint native{checkpoint.header, checkpoint.created_at, checkpoint.shown_parent};
  native.header.next = next_of(checkpoint);
  native.values = users_values(checkpoint);
  native.standing = Standing{.next = native.header.next, .questions = client_questions(checkpoint)};
  for (const auto& [id, progress] : checkpoint.progress)
    native.progress[id] = native_progress(progress.saved);
  return native;
}

Checkpoint shown_form(const Thread& thread, const Checkpoint& checkpoint) {
  Checkpoint shown = native_form(checkpoint);
  shown.values = shown_values(thread, checkpoint);
  if (checkpoint.standing) shown.header.next = checkpoint.standing->next;
  return shown;
}

/// A run that is under way, or was cancelled, has streamed the delta channels that its checkpoint lacks.
Channels shown_values(const Thread& thread, const Checkpoint& checkpoint) {
  if (checkpoint.standing) return checkpoint.standing->values;
  Channels values = users_values(checkpoint);
  if (&checkpoint == thread.latest())
    values.insert(thread.reported_values.begin(), thread.reported_values.end());
  return values;
}

std::vector<OpenQuestion> client_questions(const Checkpoint& checkpoint, bool with_answered) {
  if (checkpoint.standing) return checkpoint.standing->questions;
  std::vector<OpenQuestion> questions;
  for (const auto& [task, progress] : checkpoint.progress) {
    const auto asked = std::ranges::find(progress.saved, kInterruptWriteIndex, &SavedWrite::index);
    if (asked == progress.saved.end() || (progress.saved.back().index >= 0 && !with_answered)) continue;
    const Json all = asked->value.to_json();
    for (const Json& one : all.is_array() ? all : Json::array({all}))
      questions.push_back({.task = task, .ns = checkpoint.header.at.ns, .interrupt = interrupt_in(one)});
  }
  return questions;
}

bool has_next(const Checkpoint& checkpoint) {
  if (checkpoint.standing) return !checkpoint.standing->next.empty();
  return checkpoint.header.client ? !next_of(checkpoint).empty() : !checkpoint.header.next.empty();
}

std::optional<RunSeen> run_begun_by(const Thread& thread, const CheckpointHeader& header,
                                    const Checkpoint* parent) {
  // An edit, or a run that saves only at its exit, has no input checkpoint. An erasure must still find it.
  const bool is_new = header.run ? !parent || parent->header.run != header.run
                                 : header.at.ns.empty() && (header.source == Source::input ||
                                                            brings_user(thread, header, parent));
  if (!is_new) return std::nullopt;
  const std::string user = user_of(json_of(header.labels));
  return RunSeen{header.run ? header.run : RunId{header.at.id.text},
                 user.empty() ? thread.about.subject : user};
}

ThreadStatus status_after(const std::vector<SavedWrite>& writes) {
  ThreadStatus status = ThreadStatus::idle;
  for (const SavedWrite& write : writes) {
    if (write.index >= 0) return ThreadStatus::idle;
    if (write.index == kInterruptWriteIndex) status = ThreadStatus::interrupted;
    if (write.index == kErrorWriteIndex) status = ThreadStatus::error;
  }
  return status;
}

}  // namespace respool
