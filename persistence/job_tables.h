#pragma once

#include "events/job_calls.h"
#include "persistence/item_queries.h"

// Jobs as rows, so that an actor holds only the order of those that wait. Everything throws StorageError or
// DecodeError.
namespace respool {

Projection job_projection();

/// `id` may also be that of a turn which joined the job. Throws `not_found`.
JobRecord job_record(const ItemView& view, const CallId& id);
Job read_items(const ItemView& view, const GetJob& query);
std::vector<Job> read_items(const ItemView& view, const ListJobs& query);
std::size_t count_jobs(const ItemView& view, JobKind kind);
/// Oldest first.
std::vector<CallId> jobs_in(const Transaction& txn, const std::string& space, const Labels& ns);
/// JobSpec::messages, or nothing if the job has been erased.
std::string messages_given_to(const ItemView& view, const CallId& id);

/// The JSON that tells the job's kind what to do.
std::string task_of(const ItemView& view, const JobRecord& job);

/// Stands for one message of the job's thread, as read for the job's target.
std::uint64_t mark_of(const JobSpec& job, const Blob& message);
/// Whether another job of the namespace has left that mark.
bool is_read_by_another(const ItemView& view, const JobRecord& job, std::uint64_t mark);

}  // namespace respool
