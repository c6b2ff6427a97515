#pragma once

#include "events/store_calls.h"

// What can be asked about jobs, through any door. `Reply` is what each operation answers with.
namespace respool {

enum class JobStatus : std::uint8_t { pending, succeeded, failed, undone };
BOOST_DESCRIBE_ENUM(JobStatus, pending, succeeded, failed, undone)

/// All that the log says about one job.
struct JobRecord {
  Labels ns;
  JobSpec spec;
  JobStatus status = JobStatus::pending;
  Time created_at;
  Time updated_at;
  std::uint32_t attempts = 0;
  std::optional<Time> retry_at;
  std::optional<Error> error;  // of the last attempt
  ModelUse use;                // of all attempts
  std::vector<JobChange> changes;
  std::string report;                 // JSON, or empty
  std::vector<std::string> messages;  // the ids of those that it read
};
BOOST_DESCRIBE_STRUCT(JobRecord, (),
                      (ns, spec, status, created_at, updated_at, attempts, retry_at, error, use, changes,
                       report, messages))

struct Job : JobRecord {
  std::vector<Difference> items;  // as it found and left them, less those that have expired
};

/// Queues a job in the namespace that it will change. A job that fails is a reply, not an error.
struct SubmitJob {
  using Reply = Job;
  Labels ns;
  JobKind kind = JobKind::documents;
  Json task;  // docs/extraction.md describes that of `documents`
  /// As graph/messages.h stores them. From a node, give the whole conversation: the job reads only those
  /// that no earlier job has read for the same purpose.
  List messages;
  bool waits = true;  // for the job to end, and not only to be on disk
  CallId id;          // a job that is submitted again under one id lands once; none for a new id
  std::string subject;
};

struct GetJob {
  using Reply = Job;
  CallId id;
};

/// Newest first.
struct ListJobs {
  using Reply = std::vector<Job>;
  Labels ns;  // exactly; none for all
  std::optional<JobStatus> status;
  std::size_t limit = 100;
  std::size_t offset = 0;
  std::optional<JobKind> kind;  // of any namespace
};

/// Queues a failed job again, behind those that wait.
struct RetryJob {
  using Reply = Job;
  CallId id;
  bool waits = true;
};

/// Takes back all of a job's changes, or with `version_conflict` none.
struct UndoJob {
  using Reply = Job;
  CallId id;
};

}  // namespace respool
