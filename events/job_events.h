#pragma once

#include <optional>
#include <string>
#include <vector>

#include "events/thread_events.h"

// Everything that can happen to a job: durable work that asks a model how a namespace should change. These
// types are the stored format. None holds a blob, so that projections can read each alone.
namespace respool {

enum class JobKind : std::uint8_t { documents, facts };
BOOST_DESCRIBE_ENUM(JobKind, documents, facts)

/// Where a run left messages for a job. They stay in their thread, so deleting it leaves no copy of them.
struct Handoff {
  CallId call;  // names the job too
  RunId run;
  TaskRef task;
  EffectKey effect;
};
BOOST_DESCRIBE_STRUCT(Handoff, (), (call, run, task, effect))

struct JobSpec {
  CallId id;
  JobKind kind = JobKind::documents;
  std::string target;     // the part of the namespace that it changes, such as a profile's key
  std::string task_hash;  // of the JSON that tells its kind what to do
  std::string subject;
  ThreadId thread;
  std::vector<Handoff> handoffs;
  std::string messages;  // a JSON array, if they came with the job and not from a run
};
BOOST_DESCRIBE_STRUCT(JobSpec, (), (id, kind, target, task_hash, subject, thread, handoffs, messages))

/// Also of a job that has failed, which is then tried again.
struct JobQueued {
  static constexpr std::string_view kType = "job_queued";
  JobSpec job;
  std::string task;  // empty if an earlier event of the stream holds it
};
BOOST_DESCRIBE_STRUCT(JobQueued, (), (job, task))

/// A job that has not begun takes on a later turn of its thread.
struct JobJoined {
  static constexpr std::string_view kType = "job_joined";
  CallId job;
  Handoff handoff;
};
BOOST_DESCRIBE_STRUCT(JobJoined, (), (job, handoff))

struct ModelUse {
  std::uint64_t calls = 0;
  std::uint64_t input_tokens = 0;
  std::uint64_t output_tokens = 0;

  void operator+=(const ModelUse& more) {
    calls += more.calls;
    input_tokens += more.input_tokens;
    output_tokens += more.output_tokens;
  }
};
BOOST_DESCRIBE_STRUCT(ModelUse, (), (calls, input_tokens, output_tokens))

/// An attempt at the oldest job failed, and another will be made.
struct JobPostponed {
  static constexpr std::string_view kType = "job_postponed";
  CallId job;
  Error error;
  Time retry_at;
  ModelUse use;
};
BOOST_DESCRIBE_STRUCT(JobPostponed, (), (job, error, retry_at, use))

/// What a job did to one item, as two of its versions. `before` is 0 if there was no such item.
struct JobChange {
  std::uint64_t before = 0;
  std::uint64_t after = 0;
};
BOOST_DESCRIBE_STRUCT(JobChange, (), (before, after))

/// The oldest job is over. Its writes, of which a failed job has none, are in the same record.
struct JobEnded {
  static constexpr std::string_view kType = "job_ended";
  CallId job;
  std::optional<Error> error;
  ModelUse use;
  std::vector<JobChange> changes;
  std::string report;                 // JSON, or empty
  std::vector<std::string> messages;  // the ids of those that it read
  std::vector<std::uint64_t> marks;   // of a thread's messages that later jobs need not read again
};
BOOST_DESCRIBE_STRUCT(JobEnded, (), (job, error, use, changes, report, messages, marks))

/// The writes that take the job's back are in the same record.
struct JobUndone {
  static constexpr std::string_view kType = "job_undone";
  CallId job;
};
BOOST_DESCRIBE_STRUCT(JobUndone, (), (job))

}  // namespace respool
