#pragma once

#include "actors/store/store.h"
#include "events/job_calls.h"
#include "graph/run/host.h"
#include "memory/extraction/extractor.h"
#include "memory/jobs/queue.h"

namespace respool {

/// Durable work on long-term memory. A job is an event in its namespace before it begins, so it survives a
/// crash. Any thread may call this, and `done` runs on any thread.
class Jobs {
 public:
  explicit Jobs(Services& services) : services_(services) {}

  void perform(const StoreCaller& caller, const SubmitJob& order, Callback<Job> done);
  void perform(const StoreCaller& caller, const GetJob& query, Callback<Job> done);
  void perform(const StoreCaller& caller, const ListJobs& query, Callback<std::vector<Job>> done);
  void perform(const StoreCaller& caller, const RetryJob& retry, Callback<Job> done);
  void perform(const StoreCaller& caller, const UndoJob& undo, Callback<Job> done);
  /// Runs the extractor now. This is no job: nothing is stored.
  void perform(const StoreCaller& caller, const Extract& extract, Callback<Extracted> done);

  /// Performs and waits. Not for use in a callback or a node.
  template <class Operation>
  Result<typename Operation::Reply> ask(const Operation& operation, const StoreCaller& caller = {}) {
    return wait_for<typename Operation::Reply>(
        [&](auto done) { this->perform(caller, operation, std::move(done)); });
  }

  /// The profiles and collections of the settings, by name.
  const std::map<std::string, Json>& declared_extractors() const;

  /// Submits a node's job, whose messages stay in the node's thread. A job that fails is an error here.
  void hand_off(const SubmitJob& order, const OutsideCall& call, Callback<Answer> done);

 private:
  /// All of a job but where its messages are.
  Result<QueueJob> queueing_of(const std::string& space, const SubmitJob& order) const;
  /// Replies with the job as it stands once `command` has been answered.
  template <class Command>
  void send(const StoreCaller& caller, const Labels& ns, const CallId& id, Command command,
            Callback<Job> done);

  Services& services_;
};

}  // namespace respool
