#pragma once

#include "events/memory_events.h"
#include "graph/queries.h"
#include "persistence/thread_index.h"

namespace respool {

struct Services;

/// What is asked of many threads at once. Each call sees every write that has been acknowledged. Any thread
/// may call it, and `done` runs on any thread.
class Threads {
 public:
  explicit Threads(Services& services) : services_(services) {}

  /// A search by values wakes the threads that the index cannot rule out.
  void find(ThreadQuery query, Callback<std::vector<ThreadId>> done);
  /// The same, as a JSON array of the threads.
  void search(ThreadQuery query, GetThread view, Callback<JsonText> done);
  void count(ThreadQuery query, Callback<std::uint64_t> done);

  /// Replies with `origin`, given its thread's user if it names none. The thread may be gone, or its id
  /// another user's, by the time that an erasure asks whose a write was.
  void name_subject(const std::string& space, Origin origin, Callback<Origin> done);

  /// Deletes the threads and their crons, or with `keep_latest` their past. Replies with how many existed.
  void prune(const std::string& space, std::vector<ThreadId> ids, ExpiryStrategy strategy,
             Callback<std::size_t> done, const ClearancePtr& clearance = nullptr);
  /// Sends `command` to every busy thread.
  void cancel_runs(const std::string& space, const CancelRuns& command, Callback<> done,
                   const ClearancePtr& clearance = nullptr);

 private:
  Services& services_;
};

}  // namespace respool
