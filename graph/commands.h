#pragma once

#include <functional>

#include "events/clearance.h"
#include "events/limits.h"
#include "events/recording.h"
#include "graph/attempt.h"
#include "graph/graph_set.h"

// What can be asked of a thread that changes it. Each `decide` returns events or an error and does no I/O.
// `Reply` is what the sender gets once the events are on disk.
namespace respool {

/// JSON in the Agent Server's shapes, as graph/views.h writes it.
using JsonText = std::string;

/// What a node is taken to have returned.
struct NodeEdit {
  std::string as_node;
  Json values;
  Destinations go_to;
};
using Superstep = std::vector<NodeEdit>;

struct CreateThread {
  using Reply = JsonText;  // the thread
  Json metadata;
  bool may_exist = false;
  std::optional<ThreadLife> life;
  std::vector<Superstep> supersteps;  // each becomes a checkpoint of the graph that the metadata names
};

struct PatchThread {
  using Reply = JsonText;  // the thread
  Json metadata;           // its members replace those of the same name
  std::optional<ThreadLife> life;
};

struct DeleteThread {
  using Reply = void;
};

/// Creates the thread from the events of another, which keep their times.
struct ImportThread {
  using Reply = JsonText;  // the thread, less its values
  std::vector<RecordedEvent> events;
};

/// Saves a checkpoint as if `as_node` had returned `values`. On an older checkpoint, this forks.
struct UpdateState {
  using Reply = JsonText;  // {"checkpoint": ...}
  Json values;
  std::string as_node;  // by default the last node that ran
  CheckpointRef at;     // by default the latest
};

struct CancelRun {
  using Reply = void;
  RunId run;
  bool rolls_back = false;  // deletes the run and its checkpoints too, also if it has ended
  std::string reason;
};

/// Cancels the runs that have not ended and meet the conditions.
struct CancelRuns {
  using Reply = void;
  std::vector<RunId> runs;  // empty for any
  std::optional<RunStatus> status;
  bool rolls_back = false;
};

class Follower;

/// Someone who follows a run from its start.
struct Listener {
  StreamOptions streaming;
  /// Once the run is on disk. It may be called from any thread, and must not block.
  std::function<void(const RunId&)> on_accepted;
  std::shared_ptr<Follower> follower;
};

/// Gives a follower (graph/stream/follower.h) the stream of a thread, or of one of its runs.
struct Follow {
  using Reply = void;
  std::shared_ptr<Follower> follower;
  RunId run;                                   // if set, the stream ends with it
  std::optional<std::uint64_t> rejoins_after;  // set by a follower that has fallen behind
};

struct RunResult {
  RunId id;
  RunStatus status = RunStatus::pending;
  std::optional<Error> error;
  Channels values;                    // the graph's output
  std::vector<Interrupt> interrupts;  // that the thread now waits on
  JsonText description;               // the run itself, for a caller that did not wait
};

struct StartRun {
  using Reply = RunResult;
  std::string graph;   // or, with `assistants`, an assistant's id
  Json input;          // null to go on from where the thread stands
  Json resume;         // an answer, or answers by interrupt id
  Json update;         // applied before going on
  Destinations go_to;  // added to the step that is due
  CheckpointId from;   // an older checkpoint to fork from
  Json configurable;
  Json metadata;
  Json context;  // for this run alone; never stored
  std::int64_t recursion_limit = kDefaultRecursionLimit;
  Durability durability = Durability::async;
  Multitask multitask = Multitask::enqueue;
  std::optional<Names> interrupt_before;  // in place of the graph's own
  std::optional<Names> interrupt_after;
  bool creates_thread = true;   // if there is none
  bool deletes_thread = false;  // when the run ends
  bool waits = true;            // for the run's end; otherwise the reply comes once it is queued
  /// Makes the command safe to repeat: if the thread has this run already, the reply is that run's.
  RunId id;
  Duration delay{};     // later runs do not wait for it meanwhile
  Duration kept_for{};  // with `deletes_thread`, how long the thread outlives the run
  std::string webhook;
  std::optional<std::string> assistants;  // the space that holds them
  std::string assistant;                  // these two are filled in from the assistant
  Json stored_context;                    // stored with the run, and overridden by `context`
  Json thread_metadata;                   // of the thread, if the run creates it
  ClearancePtr clearance;
  Listener listener;
  std::string traceparent;  // a W3C header's value, which its calls of models and tools will carry
  Names tags;
};

/// Waits for a run to end.
struct JoinRun {
  using Reply = RunResult;
  RunId run;
};

/// What deciding may know besides the thread.
struct Setting {
  const ThreadId& thread_id;
  const GraphSet& graphs;
  Stamp& stamp;
  std::optional<ThreadLife> default_life;  // of a new thread
};

Error no_thread(const ThreadId& id);
Error no_checkpoint(const CheckpointId& id);
Error context_lost();
Error run_in_progress();
/// For a command that would run a graph here, on a thread whose graph a client runs.
Error run_by_client();
/// Python graphs and native ones cannot read each other's checkpoints.
Result<> check_same_kind(const Thread& thread, const Graph& graph);
Result<const Run*> find_run(const Thread& thread, const ThreadId& thread_id, const RunId& id);

/// The end user named by `user_id` in a config or in metadata; empty if there is none.
std::string user_of(const Json& object);

Result<ThreadEvents> decide(const Thread& thread, const CreateThread& command, const Setting& setting);
Result<ThreadEvents> decide(const Thread& thread, const PatchThread& command, const Setting& setting);
Result<ThreadEvents> decide(const Thread& thread, const DeleteThread& command, const Setting& setting);
Result<ThreadEvents> decide(const Thread& thread, const UpdateState& command, const Setting& setting);
/// The last event is the RunQueued. There are none if the command is a repeat.
Result<ThreadEvents> decide(const Thread& thread, const StartRun& command, const Setting& setting);

Result<std::vector<RunId>> runs_to_cancel(const Thread& thread, const CancelRuns& command,
                                          const ThreadId& id);

/// The checkpoints that `supersteps` add to `thread`.
Result<ThreadEvents> take_supersteps(Thread thread, const std::vector<Superstep>& supersteps,
                                     const Setting& setting);

/// The events with which a queued run begins: its input, or its fork, edit and answers.
Result<ThreadEvents> open_run(const Thread& thread, const Graph& graph, const RunSpec& run,
                              const Blob& labels, Stamp& stamp);

/// The plain values of a run's config and metadata, which its checkpoints carry.
Blob labels_of(const RunSpec& run);

ThreadStatus status_of(const Thread& thread, bool last_run_failed);
/// Announces `status`, and unless that is busy, the values for searches to find.
StatusChanged status_change(const Thread& thread, ThreadStatus status, const GraphSet& graphs);

}  // namespace respool
