#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "events/thread_events.h"

// Everything that can happen in a namespace of long-term memory. These types are the stored format: add
// members at the end, and events at the end of MemoryEvent.
namespace respool {

/// Where a change came from; all empty for one made directly.
struct Origin {
  ThreadId thread;
  RunId run;
  JobId job;
};
BOOST_DESCRIBE_STRUCT(Origin, (), (thread, run, job))

struct ItemPut {
  static constexpr std::string_view kType = "item_put";
  std::string key;
  Blob value;
  Origin origin;
};
BOOST_DESCRIBE_STRUCT(ItemPut, (), (key, value, origin))

struct ItemDeleted {
  static constexpr std::string_view kType = "item_deleted";
  std::string key;
  Origin origin;
};
BOOST_DESCRIBE_STRUCT(ItemDeleted, (), (key, origin))

/// Brings the document at `key` up to date with what some messages say. They stay in their thread, so that
/// deleting the thread leaves no copy of them here.
struct JobSpec {
  Origin origin;  // its job id derives from the call that queued it, so a second delivery changes nothing
  std::string subject;
  std::string key;
  std::string model;
  Blob schema;   // a JSON Schema, whose "title" names the tool that the model is offered
  TaskRef task;  // whose effect `effect` holds the messages
  EffectKey effect;
};
BOOST_DESCRIBE_STRUCT(JobSpec, (), (origin, subject, key, model, schema, task, effect))

struct JobQueued {
  static constexpr std::string_view kType = "job_queued";
  JobSpec job;
};
BOOST_DESCRIBE_STRUCT(JobQueued, (), (job))

/// An attempt at the oldest job failed, and another will be made.
struct JobPostponed {
  static constexpr std::string_view kType = "job_postponed";
  Error error;
  Time retry_at;
};
BOOST_DESCRIBE_STRUCT(JobPostponed, (), (error, retry_at))

/// The oldest job is over. Its writes are in the same record.
struct JobEnded {
  static constexpr std::string_view kType = "job_ended";
  JobId job;
  std::optional<Error> error;
};
BOOST_DESCRIBE_STRUCT(JobEnded, (), (job, error))

using MemoryEvent = std::variant<ItemPut, ItemDeleted, JobQueued, JobPostponed, JobEnded>;
using MemoryEvents = std::vector<MemoryEvent>;

}  // namespace respool
