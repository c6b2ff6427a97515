#pragma once

#include <vector>

#include "events/stream.h"
#include "graph/commands.h"

// Commands that give a thread a new history, whoever runs its graph. Each `restate` returns the events to
// rebase its stream on, or none if nothing would change. They fail with `thread_busy` while a run is queued.
namespace respool {

using Restatement = std::vector<Timed<ThreadEvent>>;

/// Keeps the latest checkpoint of each namespace, but not of a subgraph's call that is over. For a client's
/// delta channel it also keeps the ancestors back to the last that holds its value.
struct PruneThread {
  using Reply = void;
};

/// Removes these runs and their checkpoints. Writes that a later checkpoint needs for a delta channel stay,
/// hidden, as the messages of a deleted run stay in the later checkpoints' lists. Other runs may be waiting.
struct DeleteRuns {
  using Reply = void;
  std::vector<RunId> runs;
};
BOOST_DESCRIBE_STRUCT(DeleteRuns, (), (runs))

/// The first half of a copy. A thread that does not exist comes back as such.
struct GetWholeThread {
  using Reply = Thread;
};

/// Gives the thread the checkpoints of `source`, without its runs. Fails with `already_exists` if the thread
/// has others of its own.
struct CopyThread {
  using Reply = void;
  Thread source;
};

Result<Restatement> restate(const Thread& thread, const PruneThread& command, const Setting& setting);
Result<Restatement> restate(const Thread& thread, const DeleteRuns& command, const Setting& setting);
Result<Restatement> restate(const Thread& thread, const CopyThread& command, const Setting& setting);

inline Result<Thread> look_up(const Thread& thread, const GetWholeThread& /*query*/,
                              const Setting& /*setting*/) {
  return thread;
}

/// The events whose fold is `thread`, which has its past and no running run. The last of them is at `now`.
Restatement events_of(const Thread& thread, Time now);

inline bool needs_past(const Thread& /*thread*/, const PruneThread& /*command*/) { return true; }
inline bool needs_past(const Thread& /*thread*/, const DeleteRuns& /*command*/) { return true; }
inline bool needs_past(const Thread& /*thread*/, const GetWholeThread& /*query*/) { return true; }
inline bool needs_past(const Thread& /*thread*/, const CopyThread& /*command*/) { return true; }

}  // namespace respool
