#pragma once

#include <atomic>
#include <stop_token>

#include "actors/pool.h"
#include "actors/replay/fork.h"
#include "graph/replay/steps.h"
#include "persistence/run_index.h"

namespace respool {

/// Where a recording comes from: an export if there is one, else a stored thread.
struct ThreadSource {
  ThreadId thread;
  std::string space;
  std::optional<std::string> exported;
};

struct RunSearch : RunQuery {
  std::string text;  // see runs_mentioning
};

/// Finds, reads, replays, forks, exports and imports what threads have recorded. It reads the log and the
/// projections, so only an import wakes an actor. Any thread may call it; `done` runs on one of its own.
/// docs/replay.md shows the JSON that it answers with.
class Replays {
 public:
  explicit Replays(Services& services);

  /// Everything that has been acknowledged. Blocks, so it is not for a callback or a node.
  Result<Recording> read(const ThreadSource& source) const;

  void search_runs(RunSearch search, Callback<JsonText> done);
  /// The first change that `item` lists, the messages that it came from, and the last `limit` runs that
  /// recalled any version of that item.
  void trace_memory(std::string space, ItemHistory item, std::size_t limit, Callback<JsonText> done);

  void steps(ThreadSource source, StepQuery query, Callback<JsonText> done);
  void changes(ThreadSource source, CheckpointId from, CheckpointId to, Callback<JsonText> done);
  void replay(ThreadSource source, ReplayOptions options, Callback<JsonText> done);
  void fork(ThreadSource source, ForkOptions options, std::stop_token cancellation, Callback<JsonText> done);

  void export_thread(ThreadSource source, Callback<std::string> done);
  /// Stores the export under `source.thread`, or else under its own id. No memory is put in the store.
  void import_thread(ThreadSource source, Callback<JsonText> done);

  /// Cancels the forks, and waits for the work that has begun.
  void stop();

 private:
  /// Answers with what `use` makes of the recording, on `pool`.
  void with_recording(Pool& pool, ThreadSource source, std::function<Result<JsonText>(Recording&)> use,
                      Callback<JsonText> done);
  void post(Pool& pool, std::function<Result<JsonText>()> work, Callback<JsonText> done);

  Services& services_;
  std::stop_source stopping_;
  std::atomic<std::size_t> admitted_ = 0;
  Pool replays_;
  Pool forks_;  // a fork holds its thread while models answer
};

}  // namespace respool
