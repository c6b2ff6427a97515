#include "memory/jobs/queue.h"

#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/format.h>

#include "events/limits.h"

namespace respool {
namespace {

using namespace std::chrono_literals;

/// The pause after each failed attempt. The client of the model has already retried within the attempt.
constexpr auto kJobBackoff = std::to_array<Duration>({250ms, 500ms, 2s, 8s, 30s, 2min, 5min});
/// Nobody is kept waiting through the longer ones.
constexpr std::size_t kPausesWhileAwaited = 2;

/// The first job may have begun. Passing one with the same target would change their order.
const QueuedJob* job_to_join(const Namespace& space, const JobSpec& job) {
  for (const QueuedJob& queued : space.jobs | std::views::drop(1) | std::views::reverse) {
    if (queued.target != job.target) continue;
    const bool is_alike = queued.thread == job.thread && queued.task_hash == job.task_hash;
    return is_alike && !queued.handoffs.empty() && queued.handoffs.size() < kMaxTurnsPerJob ? &queued
                                                                                            : nullptr;
  }
  return nullptr;
}

/// Whether the same attempt could go better later.
bool may_pass(Code code) {
  return code == Code::model_failed || code == Code::timed_out || code == Code::unavailable ||
         code == Code::overloaded || code == Code::storage_failed || code == Code::storage_full ||
         code == Code::version_conflict;
}

Result<MemoryEvents> writes_of(const Namespace& space, JobPlan plan,
                               const std::vector<std::string>& messages) {
  for (const auto& [key, version] : plan.read)
    RESPOOL_CHECK(check_version(key, space.entry(key).version, version));
  for (ItemChange& change : plan.changes) {
    if (change.put.origin.messages.empty()) change.put.origin.messages = messages;
  }
  const QueuedJob& job = space.jobs.front();
  const RunId run = job.handoffs.empty() ? RunId() : job.handoffs.back().run;
  return decide(
      space,
      WriteItems{std::move(plan.changes),
                 {.thread = job.thread, .run = run, .call = job.id, .job = job.id, .subject = job.subject}});
}

std::vector<JobChange> changes_made(const Namespace& space, const MemoryEvents& writes) {
  std::vector<JobChange> changes;
  const auto note = [&](const auto& write) {
    changes.push_back({space.entry(write.key).version, write.version});
  };
  for (const MemoryEvent& write : writes) {
    if (const auto* put = std::get_if<ItemPut>(&write)) note(*put);
    if (const auto* deleted = std::get_if<ItemDeleted>(&write)) note(*deleted);
  }
  return changes;
}

/// None if the job is to be given up.
std::optional<Duration> pause_after(Code code, std::size_t failures, bool is_awaited) {
  if (!may_pass(code) || failures >= kJobBackoff.size()) return std::nullopt;
  if (code == Code::version_conflict) return Duration(0);
  if (is_awaited && failures >= kPausesWhileAwaited) return std::nullopt;
  return kJobBackoff.at(failures);
}

}  // namespace

Result<MemoryEvents> decide(const Namespace& space, const QueueJob& command) {
  const JobSpec& job = command.job;
  if (space.queued(job.id) || space.version_made_by(job.id)) return MemoryEvents();
  if (const QueuedJob* earlier = command.may_join ? job_to_join(space, job) : nullptr)
    return MemoryEvents{JobJoined{earlier->id, job.handoffs.front()}};
  if (space.jobs.size() >= kMaxJobsPerNamespace) {
    return fail(Code::overloaded,
                fmt::format("the namespace already has {} jobs waiting", kMaxJobsPerNamespace));
  }
  const bool is_logged = std::ranges::find(space.tasks, job.task_hash) != space.tasks.end();
  return MemoryEvents{JobQueued{job, is_logged ? "" : command.task}};
}

Result<MemoryEvents> decide(const Namespace& space, const TakeBackJob& command) {
  const CallId call{format_uuid(hash_uuid(command.job.text + "/undo"))};
  RESPOOL_TRY(events, decide(space, WriteItems{command.changes, {.call = call}}));
  events.emplace_back(JobUndone{command.job});
  return std::move(events);
}

MemoryEvents conclude_job(const Namespace& space, JobOutcome outcome, Time now, bool is_awaited) {
  const QueuedJob& job = space.jobs.front();
  auto writes = std::move(outcome.plan).and_then([&](JobPlan plan) {
    return writes_of(space, std::move(plan), outcome.messages);
  });
  JobEnded ended{.job = job.id,
                 .use = outcome.use,
                 .report = outcome.report.is_null() ? "" : to_text(outcome.report),
                 .messages = std::move(outcome.messages),
                 .marks = std::move(outcome.marks)};
  if (writes) {
    ended.changes = changes_made(space, *writes);
    writes->emplace_back(std::move(ended));
    return std::move(*writes);
  }
  const Error& error = writes.error();
  if (const auto pause = pause_after(error.code, job.failures, is_awaited))
    return {JobPostponed{job.id, error, now + *pause, outcome.use}};
  ended.error = error;
  // Unless they may be the cause, the thread's next job reads these messages too.
  if (may_pass(error.code) || error.code == Code::model_not_set) ended.marks.clear();
  return {std::move(ended)};
}

std::optional<Time> next_attempt(const Namespace& space, bool is_awaited) {
  const QueuedJob& job = space.jobs.front();
  return is_awaited && job.failures > kPausesWhileAwaited ? std::nullopt : job.retry_at;
}

}  // namespace respool
