#pragma once

#include "memory/commands.h"

// A namespace's jobs, which are taken one at a time and in order. Nothing here does I/O.
namespace respool {

/// Queues a job unless it is known.
struct QueueJob {
  /// Of a job that was waited for and failed.
  using Reply = std::optional<Error>;
  JobSpec job;
  std::string task;
  bool waits = false;
  bool may_join = false;  // its one handoff to a job that waits for an earlier turn of the same thread
};

struct TakeBackJob {
  using Reply = void;
  CallId job;
  std::vector<ItemChange> changes;
};

Result<MemoryEvents> decide(const Namespace& space, const QueueJob& command);
Result<MemoryEvents> decide(const Namespace& space, const TakeBackJob& command);

/// What a job wants done to its namespace. It is committed whole, and only if every version still stands.
struct JobPlan {
  /// Each names its item once, with an `if_version`. One whose origin names no messages gets all of the
  /// job's.
  std::vector<ItemChange> changes;
  /// The versions of further items that the plan relies on, by key.
  std::map<std::string, std::uint64_t> read;
};

/// How one attempt at a job went.
struct JobOutcome {
  Result<JobPlan> plan;
  Json report;  // null, or what else its caller should know
  ModelUse use;
  std::vector<std::string> messages;
  std::vector<std::uint64_t> marks;
};

/// Ends or postpones the first job. While somebody waits for any of them, a failing job is given up sooner.
MemoryEvents conclude_job(const Namespace& space, JobOutcome outcome, Time now, bool is_awaited);

/// When the first job may next be attempted; none for now.
std::optional<Time> next_attempt(const Namespace& space, bool is_awaited);

}  // namespace respool
