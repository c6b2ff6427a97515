#pragma once

#include "actors/store/store.h"
#include "events/calls.h"
#include "events/job_calls.h"
#include "memory/jobs/queue.h"
#include "models/transport.h"

namespace respool {

/// One attempt at a job, made outside its namespace's actor, which goes on answering meanwhile. It finds the
/// job's task and its new messages, and hands itself to the job's kind (actors/jobs/kinds.h). Its steps
/// follow one another, each on whatever thread the last one ended.
class JobAttempt : public std::enable_shared_from_this<JobAttempt> {
 public:
  /// `done` runs on any thread.
  static void start(Services& services, std::string space, CallId job, std::string share,
                    Cancellation cancellation, Callback<JobOutcome> done);

  JobAttempt(Services& services, std::string space, Cancellation cancellation, Callback<JobOutcome> done);

  Services& services() const { return services_; }
  const JobRecord& job() const { return job_; }
  /// JSON text.
  const std::string& task() const { return task_; }
  /// Those that the job is to read, oldest first, as events/calls.h describes them. Empty only if the job
  /// was submitted with none.
  const std::vector<Json>& messages() const { return messages_; }
  /// The message of their thread that came before them, or null.
  const Json& preceding() const { return preceding_; }
  /// For reads of the store.
  StoreCaller caller() const { return {space_, {.thread = job_.spec.thread, .job = job_.spec.id}}; }

  /// Reads the store as it is since this job was queued and since the last write to its namespace.
  template <class T>
  void read(std::function<T(const ItemView&)> query, Callback<T> done) const {
    store().read<T>(space_, job_.ns, std::move(query), std::move(done));
  }

  /// Asks behind any chat, and counts the tokens. `then` runs on a pool, where it may compute.
  void ask_model(ChatRequest request, Callback<Json> then);
  /// Call it once. An error is tried again later if its code says that it may pass. `report` is kept with
  /// the job for its caller to read, so it should hold no more of the user's words than it must.
  void finish(Result<JobPlan> plan, Json report = {});

  /// A callback that goes on with `next(value)`, or finishes with the error.
  template <class T, class Next>
  Callback<T> then(Next next) {
    return [self = shared_from_this(), next = std::move(next)](Result<T> result) mutable {
      result ? next(std::move(*result)) : self->finish(fail(result.error()));
    };
  }

 private:
  Store& store() const;
  void read_job(const CallId& id);
  void fetch_handoffs();
  void take_new_messages(const ItemView& view);
  void begin();

  Services& services_;
  std::string space_;
  std::string share_;
  Cancellation cancellation_;
  Reply<JobOutcome> done_;
  std::shared_ptr<void> slot_;
  JobRecord job_;
  std::string task_;
  std::vector<List> conversations_;  // one for each handoff
  std::vector<Json> messages_;
  Json preceding_;
  JobOutcome outcome_;
};

}  // namespace respool
