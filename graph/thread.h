#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "events/thread_events.h"

// A thread's state: the fold of its events. Nothing here needs a graph.
namespace respool {

using Effects = std::map<EffectKey, Effect>;

struct TaskResult {
  Writes writes;
  std::vector<Target> targets;
};
BOOST_DESCRIBE_STRUCT(TaskResult, (), (writes, targets))

/// How far one task has come.
struct Progress {
  Effects effects;
  std::optional<TaskResult> result;
  std::optional<Interrupt> interrupt;  // asked, and not yet answered
  std::optional<Failure> failure;      // of its last attempt
  std::string path;                    // these two are of a task that a client ran
  std::vector<SavedWrite> saved;       // by index
};
BOOST_DESCRIBE_STRUCT(Progress, (), (effects, result, interrupt, failure, path, saved))

struct Checkpoint {
  CheckpointHeader header;  // has no id while only its tasks' writes have arrived
  Time created_at;
  CheckpointId shown_parent;  // the nearest ancestor that is not hidden
  Channels values;
  std::map<TaskId, Progress> progress;
  std::uint64_t claimed_by = 0;      // the last reader in a client to go on from it
  std::optional<Standing> standing;  // if a hosted graph came to rest here, and has not gone on with its step

  const Progress& progress_of(const TaskId& task) const;
};
BOOST_DESCRIBE_STRUCT(Checkpoint, (),
                      (header, created_at, shown_parent, values, progress, claimed_by, standing))

/// The tree of checkpoints in one namespace.
struct Lineage {
  CheckpointId latest;  // the greatest id
  std::map<CheckpointId, Checkpoint> checkpoints;
};
BOOST_DESCRIBE_STRUCT(Lineage, (), (latest, checkpoints))

struct Run {
  RunSpec spec;
  RunStatus status = RunStatus::pending;
  Time created_at;
  Time updated_at;
  std::optional<Error> error;
  std::string cancel_reason;
  std::uint64_t queued_at = 0;  // positions in the thread's stream; 0 for never
  std::uint64_t began_at = 0;
  std::map<MessageId, std::string> partial;  // the text of the answers that have not ended, as JSON strings

  bool has_ended() const { return status != RunStatus::pending && status != RunStatus::running; }
};
BOOST_DESCRIBE_STRUCT(Run, (),
                      (spec, status, created_at, updated_at, error, cancel_reason, queued_at, began_at,
                       partial))

/// A run with no input works on checkpoints that are not its own. These are as it found them.
struct Resumption {
  RunId run;
  std::vector<Checkpoint> found;
};
BOOST_DESCRIBE_STRUCT(Resumption, (), (run, found))

struct Thread {
  using Event = ThreadEvent;

  bool exists = false;
  bool has_past = true;  // false if it was loaded from a snapshot, which lacks old checkpoints and runs
  ThreadDescribed about;
  ThreadStatus status = ThreadStatus::idle;
  Time created_at;
  Time updated_at;
  std::map<std::string, Lineage, std::less<>> lineages;  // by namespace
  std::map<RunId, Run> runs;
  std::deque<RunId> queue;     // the runs that have not ended; the first may be running
  Blob last_system;            // kept so that the next model call, after a snapshot, need not store it again
  bool lacks_context = false;  // its unfinished step lost its runtime context in a restart
  bool has_client = false;     // a client runs its graph, and saves checkpoints in its own encoding
  List
      last_prompt;  // of a client, kept as `last_system` is: its checkpoints have the messages in other bytes
  bool has_expired = false;      // and has saved no checkpoint since
  Resumption resumption;         // of the last run to begin, for rolling it back
  std::deque<Webhook> webhooks;  // that have yet to be delivered

  std::uint64_t stream_position = 0;  // counts its events and tokens
  std::uint64_t last_run_began = 0;   // at this position
  Channels reported_values;           // the last that a hosted graph streamed

  /// Null if there is none.
  const Checkpoint* latest(std::string_view ns = {}) const;
  /// The latest if `id` is empty; null if there is none.
  const Checkpoint* find(std::string_view ns, const CheckpointId& id) const;
  const Run* find(const RunId& id) const;
  /// Of a client's thread: whether its snapshot may have left out that checkpoint, or the latest if `at` has
  /// no id.
  bool may_have_left_out(const CheckpointRef& at) const;
};
BOOST_DESCRIBE_STRUCT(Thread, (),
                      (exists, has_past, about, status, created_at, updated_at, lineages, runs, queue,
                       last_system, lacks_context, has_client, last_prompt, has_expired, resumption, webhooks,
                       stream_position, last_run_began, reported_values))

/// The run that is running, or else the oldest that need not wait past `now`. Null if there is none.
const Run* next_run(const Thread& thread, Time now);
/// When the thread's time to live runs out. None if it has none, or has work left.
std::optional<Time> expiry_of(const Thread& thread);
/// The first time that a delayed run, a webhook's retry or the thread's expiry waits for.
std::optional<Time> alarm_of(const Thread& thread);

/// The namespace of the subgraph that `task` runs.
std::string child_namespace(std::string_view ns, const Task& task);

void apply(Thread& thread, const ThreadEvent& event, Time time);

// What the shell asks of every kind of state.

/// Whether `event` refers to something that the thread's snapshot left out.
bool needs_past(const Thread& thread, const ThreadEvent& event);
/// What going on needs: the latest checkpoints and the runs that have not ended.
Thread present_of(const Thread& thread);
/// Adds what a snapshot left out, from the same thread read from its start. Nothing in `thread` moves.
void add_past(Thread& thread, Thread whole);
bool ends_stream(const ThreadEvent& event);
/// When the thread next needs an actor, if ever.
std::optional<Time> due_of(const Thread& thread);

}  // namespace respool
