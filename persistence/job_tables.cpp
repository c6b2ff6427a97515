#include "persistence/job_tables.h"

#include <fmt/format.h>

#include "events/event_codec.h"
#include "persistence/rows.h"

// The tables, in which "place" is a space and the name of a namespace:
//   jobs:       space, id -> JobRecord
//   job_joins:  space, id of a turn -> id of the job that it joined
//   job_lists:  space, name of a list, time of creation, hash of id -> id
//   job_tasks:  place, hash of task -> task
//   job_marks:  place, mark -> id of the job that read the message
namespace respool {
namespace {

using derived_tables::kJobJoins;
using derived_tables::kJobLists;
using derived_tables::kJobMarks;
using derived_tables::kJobs;
using derived_tables::kJobTasks;

std::string job_key(const std::string& space, const CallId& id) { return encode(space) + encode(id); }

std::string place_key(const std::string& space, const Labels& ns) {
  return encode(space) + encode(namespace_name(ns));
}

/// The list of all jobs has the empty name. A namespace's name ends in a NUL, which no status or kind does.
std::string list_key(const std::string& space, std::string_view list) { return encode(space) + encode(list); }

std::optional<JobRecord> find_job(const Transaction& txn, const std::string& space, const CallId& id) {
  const auto row = txn.get(kJobs, job_key(space, id));
  return row ? std::optional(unseal(*row).read<JobRecord>()) : std::nullopt;
}

/// Writes the rows for the events of one record.
class JobProjector {
 public:
  JobProjector(Transaction& txn, const StreamKey& stream) : txn_(txn), stream_(stream) {}

  void project(const EncodedEvent& event) {
    time_ = event.time;
    if (event.is<MemoryEvent, JobQueued>()) on(event.as<JobQueued>(nullptr));
    if (event.is<MemoryEvent, JobJoined>()) change(event.as<JobJoined>(nullptr), JobStatus::pending);
    if (event.is<MemoryEvent, JobPostponed>()) change(event.as<JobPostponed>(nullptr), JobStatus::pending);
    if (event.is<MemoryEvent, JobEnded>()) change(event.as<JobEnded>(nullptr), JobStatus::pending);
    if (event.is<MemoryEvent, JobUndone>()) change(event.as<JobUndone>(nullptr), JobStatus::succeeded);
    if (event.is<MemoryEvent, ItemsErased>()) on(event.as<ItemsErased>(nullptr));
    if (event.is<MemoryEvent, NamespaceErased>()) erase_namespace();
  }

 private:
  void on(const JobQueued& queued) {
    const JobRecord job{labels_in(stream_.name), queued.job, JobStatus::pending, time_, time_};
    if (!queued.task.empty())
      txn_.put(kJobTasks, place_key(stream_.space, job.ns) + job.spec.task_hash, seal(queued.task));
    if (find_job(txn_, stream_.space, job.spec.id)) return change(Requeued{job.spec.id}, JobStatus::failed);
    for (const std::string_view list : lasting_lists(job))
      txn_.put(kJobLists, listed_key(list, job), job.spec.id.text);
    save(job);
  }

  std::array<std::string_view, 3> lasting_lists(const JobRecord& job) const {
    return {"", stream_.name, name_of(job.spec.kind)};
  }

  void erase(const std::vector<CallId>& ids) {
    for (const CallId& id : ids) {
      const auto job = find_job(txn_, stream_.space, id);
      if (!job) continue;
      for (const std::string_view list : lasting_lists(*job)) txn_.erase(kJobLists, listed_key(list, *job));
      txn_.erase(kJobLists, listed_key(name_of(job->status), *job));
      for (const Handoff& handoff : job->spec.handoffs)
        txn_.erase(kJobJoins, job_key(stream_.space, handoff.call));
      txn_.erase(kJobs, job_key(stream_.space, id));
    }
  }

  void on(const ItemsErased& erased) {
    erase(erased.jobs);
    for (const std::string& task : erased.tasks)
      txn_.erase(kJobTasks, place_key(stream_.space, labels_in(stream_.name)) + task);
  }

  void erase_namespace() {
    const Labels ns = labels_in(stream_.name);
    erase(jobs_in(txn_, stream_.space, ns));
    for (const Table table : {kJobTasks, kJobMarks}) txn_.erase_under(table, place_key(stream_.space, ns));
  }

  struct Requeued {
    CallId job;
  };

  /// A job that is not `expected` was submitted again after its actor had forgotten it, and stays as it is.
  template <class Event>
  void change(const Event& event, JobStatus expected) {
    auto job = find_job(txn_, stream_.space, event.job);
    if (!job || job->status != expected) return;
    txn_.erase(kJobLists, listed_key(name_of(job->status), *job));
    job->updated_at = time_;
    update(*job, event);
    save(*job);
  }

  static void update(JobRecord& job, const Requeued& /*event*/) { job.status = JobStatus::pending; }
  static void update(JobRecord& job, const JobUndone& /*event*/) { job.status = JobStatus::undone; }

  void update(JobRecord& job, const JobJoined& joined) {
    job.spec.handoffs.push_back(joined.handoff);
    txn_.put(kJobJoins, job_key(stream_.space, joined.handoff.call), job.spec.id.text);
  }

  static void update(JobRecord& job, const JobPostponed& postponed) {
    ++job.attempts;
    job.use += postponed.use;
    job.error = postponed.error;
    job.retry_at = postponed.retry_at;
  }

  void update(JobRecord& job, const JobEnded& ended) {
    ++job.attempts;
    job.use += ended.use;
    job.error = ended.error;
    job.retry_at.reset();
    job.status = ended.error ? JobStatus::failed : JobStatus::succeeded;
    job.changes = ended.changes;
    job.report = ended.report;
    job.messages = ended.messages;
    for (const std::uint64_t mark : ended.marks)
      txn_.put(kJobMarks, place_key(stream_.space, job.ns) + ordered(mark), encode(job.spec.id));
  }

  void save(const JobRecord& job) {
    txn_.put(kJobs, job_key(stream_.space, job.spec.id), seal(job));
    txn_.put(kJobLists, listed_key(name_of(job.status), job), job.spec.id.text);
  }

  std::string listed_key(std::string_view list, const JobRecord& job) const {
    const std::string& id = job.spec.id.text;
    return list_key(stream_.space, list) + ordered(job.created_at) +
           ordered(XXH3_64bits(id.data(), id.size()));
  }

  Transaction& txn_;
  const StreamKey& stream_;
  Time time_;
};

Job with_items(const ItemView& view, JobRecord record) {
  Job job{std::move(record)};
  const auto rows = ItemRows::of(view.txn, view.space, job.ns);
  for (const JobChange& change : job.changes) {
    const auto after = rows ? rows->revision(change.after) : std::nullopt;
    if (!after) continue;
    Difference& item = job.items.emplace_back(Difference{{job.ns, std::string(after->key)}});
    if (const auto before = rows->revision(change.before)) item.before = rows->item(*before);
    if (!after->value.empty()) item.after = rows->item(*after);
  }
  return job;
}

}  // namespace

Projection job_projection() {
  return {"jobs", [](Transaction& txn, std::span<const Record> records) {
            for (const Record& record : records) {
              if (record.stream.kind != StreamKind::memory) continue;
              JobProjector projector(txn, record.stream);
              for_each_event(record, [&](const EncodedEvent& event) { projector.project(event); });
            }
          }};
}

std::vector<CallId> jobs_in(const Transaction& txn, const std::string& space, const Labels& ns) {
  std::vector<CallId> ids;
  txn.for_each(kJobLists, list_key(space, namespace_name(ns)),
               [&](Row row) { ids.push_back({std::string(row.value)}); });
  return ids;
}

std::string messages_given_to(const ItemView& view, const CallId& id) {
  const auto job = find_job(view.txn, view.space, id);
  return job ? job->spec.messages : "";
}

JobRecord job_record(const ItemView& view, const CallId& id) {
  if (check_id(id.text)) {
    if (auto job = find_job(view.txn, view.space, id)) return std::move(*job);
    if (const auto joined = view.txn.get(kJobJoins, job_key(view.space, id)))
      return job_record(view, {std::string(*joined)});
  }
  throw StorageError(Code::not_found, "there is no job with that id");
}

Job read_items(const ItemView& view, const GetJob& query) {
  return with_items(view, job_record(view, query.id));
}

std::vector<Job> read_items(const ItemView& view, const ListJobs& query) {
  const std::string_view by_status = query.status ? name_of(*query.status) : "";
  const std::string_view wider = query.kind ? name_of(*query.kind) : by_status;
  const std::string list =
      query.ns.empty() ? list_key(view.space, wider) : list_key(view.space, namespace_name(query.ns));
  std::vector<Job> jobs;
  std::size_t passed = 0;
  Cursor cursor = view.txn.cursor(kJobLists);
  for (auto row = cursor.before(list + '\xFF');
       row && row->key.starts_with(list) && jobs.size() < query.limit; row = cursor.previous()) {
    JobRecord job = job_record(view, {std::string(row->value)});
    if (query.status.value_or(job.status) == job.status && passed++ >= query.offset)
      jobs.push_back(with_items(view, std::move(job)));
  }
  return jobs;
}

std::size_t count_jobs(const ItemView& view, JobKind kind) {
  const std::string list = list_key(view.space, name_of(kind));
  std::size_t count = 0;
  Cursor cursor = view.txn.cursor(kJobLists);
  for (auto row = cursor.at_or_after(list); row && row->key.starts_with(list); row = cursor.next()) ++count;
  return count;
}

std::string task_of(const ItemView& view, const JobRecord& job) {
  const auto row = view.txn.get(kJobTasks, place_key(view.space, job.ns) + job.spec.task_hash);
  if (!row) throw DecodeError(fmt::format("job {} has no task", job.spec.id.text));
  return unseal(*row).read<std::string>();
}

std::uint64_t mark_of(const JobSpec& job, const Blob& message) {
  const std::string purpose = encode(job.target) + job.thread.text;
  const std::string_view bytes = message.bytes();
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), XXH3_64bits(purpose.data(), purpose.size()));
}

bool is_read_by_another(const ItemView& view, const JobRecord& job, std::uint64_t mark) {
  const auto reader = view.txn.get(kJobMarks, place_key(view.space, job.ns) + ordered(mark));
  return reader && *reader != encode(job.spec.id);
}

}  // namespace respool
