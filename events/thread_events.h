#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "events/delta.h"
#include "events/ids.h"
#include "events/stream_options.h"

// Everything that can happen to a thread. These types are the stored format: add members and enumerators
// at the end, and events at the end of ThreadEvent.
namespace respool {

enum class ThreadStatus : std::uint8_t { idle, busy, interrupted, error };
BOOST_DESCRIBE_ENUM(ThreadStatus, idle, busy, interrupted, error)

/// A run that pauses for a person is a `success`; `interrupted` means cancelled.
enum class RunStatus : std::uint8_t { pending, running, success, error, interrupted };
BOOST_DESCRIBE_ENUM(RunStatus, pending, running, success, error, interrupted)

enum class Durability : std::uint8_t {
  async,  // a step starts while the one before is being synced
  sync,   // a step starts once the one before is on disk
  exit,   // as async, but history shows only the run's last checkpoint
};
BOOST_DESCRIBE_ENUM(Durability, async, sync, exit)

/// What a new run does when the thread already has one.
enum class Multitask : std::uint8_t { enqueue, reject, interrupt, rollback };
BOOST_DESCRIBE_ENUM(Multitask, enqueue, reject, interrupt, rollback)

enum class Source : std::uint8_t { input, loop, update, fork };
BOOST_DESCRIBE_ENUM(Source, input, loop, update, fork)

/// What a task gives a channel's reducer. Messages already have their ids.
struct Write {
  std::string channel;
  Value value;
  bool overwrite = false;  // replaces the channel's value, skipping the reducer
};
BOOST_DESCRIBE_STRUCT(Write, (), (channel, value, overwrite))
using Writes = std::vector<Write>;

/// A node to run in the next step.
struct Target {
  std::string node;
  Blob arg;  // of a Send, which the node gets in place of the state
};
BOOST_DESCRIBE_STRUCT(Target, (), (node, arg))

struct Task {
  TaskId id;
  std::string node;
  Blob arg;
};
BOOST_DESCRIBE_STRUCT(Task, (), (id, node, arg))

/// Names a checkpoint. `ns` is empty for the root graph, and "node:task id" a level for subgraphs.
struct CheckpointRef {
  std::string ns;
  CheckpointId id;
};
BOOST_DESCRIBE_STRUCT(CheckpointRef, (), (ns, id))

/// Names a task by the checkpoint that it starts from.
struct TaskRef {
  CheckpointRef checkpoint;
  TaskId id;
};
BOOST_DESCRIBE_STRUCT(TaskRef, (), (checkpoint, id))

/// The kinds of thing that a node learns from outside.
enum class EffectKind : std::uint8_t {
  answer,
  model,
  tool,
  once,
  clock,
  store_read,
  store_write,
  extraction
};
BOOST_DESCRIBE_ENUM(EffectKind, answer, model, tool, once, clock, store_read, store_write, extraction)

/// A task's nth effect of one kind.
struct EffectKey {
  EffectKind kind = EffectKind::answer;
  std::uint32_t index = 0;

  auto operator<=>(const EffectKey&) const = default;
};
BOOST_DESCRIBE_STRUCT(EffectKey, (), (kind, index))

/// What a run was asked to do, less its runtime context and secrets.
struct RunSpec {
  RunId id;
  std::string graph;
  std::string graph_version;
  std::string subject;
  std::optional<Writes> input;  // none to go on from where the thread stands
  Blob resume;                  // an answer, or answers by interrupt id
  Writes update;
  std::vector<Target> go_to;
  CheckpointId from;  // none for the latest
  Blob configurable;
  Blob metadata;
  bool has_private_values = false;  // it was given context or secrets, and must not go on without them
  std::int64_t recursion_limit = 0;
  Durability durability = Durability::async;
  Multitask multitask = Multitask::enqueue;
  std::optional<std::vector<std::string>> interrupt_before;  // none to use the graph's own
  std::optional<std::vector<std::string>> interrupt_after;
  bool deletes_thread = false;  // its thread was made for it, and will not last
  std::string assistant;        // empty for the graph's own
  Blob stored_context;          // from its assistant or its cron
  std::optional<Time> not_before;
  std::string webhook;
  std::string request_hash;  // if its id was given, which tells a repeat from another request
  StreamOptions streaming;
  std::string traceparent;        // of the request that made it
  std::vector<std::string> tags;  // for the tracers of a hosted graph
};
BOOST_DESCRIBE_STRUCT(RunSpec, (),
                      (id, graph, graph_version, subject, input, resume, update, go_to, from, configurable,
                       metadata, has_private_values, recursion_limit, durability, multitask, interrupt_before,
                       interrupt_after, deletes_thread, assistant, stored_context, not_before, webhook,
                       request_hash, streaming, traceparent, tags))

enum class ExpiryStrategy : std::uint8_t { delete_thread, keep_latest };
BOOST_DESCRIBE_ENUM(ExpiryStrategy, delete_thread, keep_latest)

/// What becomes of a thread that has had nothing to do and no change for `ttl`.
struct ThreadLife {
  Duration ttl{};
  ExpiryStrategy strategy = ExpiryStrategy::delete_thread;
};
BOOST_DESCRIBE_STRUCT(ThreadLife, (), (ttl, strategy))

/// Creates the thread, or changes what is known about it. Holds no blob, so projections can read it alone.
struct ThreadDescribed {
  static constexpr std::string_view kType = "thread_described";
  std::string metadata;  // a JSON object
  std::string graph;
  std::string subject;
  std::string assistant;  // of its last run; empty for the graph's own
  std::optional<ThreadLife> life;
};
BOOST_DESCRIBE_STRUCT(ThreadDescribed, (), (metadata, graph, subject, assistant, life))

struct StatusChanged {
  static constexpr std::string_view kType = "status_changed";
  ThreadStatus status = ThreadStatus::idle;
  /// Of the values at which the thread has come to rest, for searches; see events/value_marks.h.
  std::optional<std::vector<std::uint64_t>> marks;
};
BOOST_DESCRIBE_STRUCT(StatusChanged, (), (status, marks))

struct ThreadDeleted {
  static constexpr std::string_view kType = "thread_deleted";
};
BOOST_DESCRIBE_STRUCT(ThreadDeleted, (), ())

struct RunQueued {
  static constexpr std::string_view kType = "run_queued";
  RunSpec run;
};
BOOST_DESCRIBE_STRUCT(RunQueued, (), (run))

/// A queued run begins.
struct RunStarted {
  static constexpr std::string_view kType = "run_started";
  RunId run;
};
BOOST_DESCRIBE_STRUCT(RunStarted, (), (run))

struct RunEnded {
  static constexpr std::string_view kType = "run_ended";
  RunId run;
  RunStatus status = RunStatus::success;
  std::optional<Error> error;
  std::string cancel_reason;
};
BOOST_DESCRIBE_STRUCT(RunEnded, (), (run, status, error, cancel_reason))

/// What only a checkpoint from a client's saver has. The client runs the graph, so `next` is empty.
struct ClientFields {
  Blob fields;                      // its versions and whatever else it has, as the client encoded them
  std::uint64_t tag = 0;            // random for each save, which tells a retry from a second save of the id
  std::vector<std::string> absent;  // those of "source", "step" and "parents" that are not in the header
};
BOOST_DESCRIBE_STRUCT(ClientFields, (), (fields, tag, absent))

/// All of a checkpoint but its values.
struct CheckpointHeader {
  CheckpointRef at;
  CheckpointId parent;
  Source source = Source::loop;
  std::int64_t step = 0;
  std::int64_t stop = 0;  // the last step that its run's recursion limit allows
  RunId run;
  Blob labels;                          // further metadata, from the run's config
  std::vector<CheckpointRef> parents;   // where each enclosing graph stands
  std::vector<Task> next;               // in the order that their writes apply
  std::vector<std::string> waiting;     // arrivals at barriers, and deferred nodes that are due
  std::vector<std::string> last_nodes;  // those that ran most recently
  Writes input;                         // for the task "__start__"
  bool hidden = false;                  // from history, unless its run ends there
  std::optional<ClientFields> client;
};
BOOST_DESCRIBE_STRUCT(CheckpointHeader, (),
                      (at, parent, source, step, stop, run, labels, parents, next, waiting, last_nodes, input,
                       hidden, client))

struct CheckpointSaved {
  static constexpr std::string_view kType = "checkpoint_saved";
  CheckpointHeader header;
  std::vector<Delta> deltas;  // from the parent's values
};
BOOST_DESCRIBE_STRUCT(CheckpointSaved, (), (header, deltas))

/// A command changed the step that the thread is about to take.
struct CheckpointAmended {
  static constexpr std::string_view kType = "checkpoint_amended";
  CheckpointRef at;
  std::vector<Delta> deltas;
  std::vector<Task> next;
  std::vector<std::string> waiting;
};
BOOST_DESCRIBE_STRUCT(CheckpointAmended, (), (at, deltas, next, waiting))

/// The result of one call to the outside. With neither result nor error, the call is about to be made.
struct Effect {
  Blob request;  // as a person would read it, with context values masked
  Blob system;   // a model's system text, masked likewise
  List messages;
  Blob result;
  std::optional<Error> error;
  /// What a store call read or wrote. Logged only by an import, since those items are not in this store.
  std::optional<List> items;
  bool is_final = false;  // it failed, yet may have done what must not be done twice
};
BOOST_DESCRIBE_STRUCT(Effect, (), (request, system, messages, result, error, items, is_final))

struct EffectRecorded {
  static constexpr std::string_view kType = "effect_recorded";
  TaskRef task;
  EffectKey key;
  Effect effect;
};
BOOST_DESCRIBE_STRUCT(EffectRecorded, (), (task, key, effect))

/// Goes with a read that found items. Holds no blob, so the index of runs can read it alone.
struct ItemsRecalled {
  static constexpr std::string_view kType = "items_recalled";
  RunId run;                         // none for the thread's latest
  std::vector<std::uint64_t> marks;  // a hash of each item's namespace and key
};
BOOST_DESCRIBE_STRUCT(ItemsRecalled, (), (run, marks))

struct TaskFinished {
  static constexpr std::string_view kType = "task_finished";
  TaskRef task;
  Writes writes;
  std::vector<Target> targets;  // chosen by the node and its conditional edges
  bool cached = false;
};
BOOST_DESCRIBE_STRUCT(TaskFinished, (), (task, writes, targets, cached))

/// A question for a person.
struct Interrupt {
  std::string id;
  Blob value;
  std::uint32_t index = 0;  // how many the task has asked before it
};
BOOST_DESCRIBE_STRUCT(Interrupt, (), (id, value, index))

struct TaskPaused {
  static constexpr std::string_view kType = "task_paused";
  TaskRef task;
  Interrupt interrupt;
};
BOOST_DESCRIBE_STRUCT(TaskPaused, (), (task, interrupt))

struct Failure {
  Error error;
  RunId run;
  std::uint32_t attempt = 1;
  std::optional<Time> retry_at;
};
BOOST_DESCRIBE_STRUCT(Failure, (), (error, run, attempt, retry_at))

struct TaskFailed {
  static constexpr std::string_view kType = "task_failed";
  TaskRef task;
  Failure failure;
};
BOOST_DESCRIBE_STRUCT(TaskFailed, (), (task, failure))

/// A write of a task that a client ran. Errors, interrupts and answers have fixed indexes below 0.
struct SavedWrite {
  std::int64_t index = 0;
  std::string channel;
  Value value;
};
BOOST_DESCRIBE_STRUCT(SavedWrite, (), (index, channel, value))

/// Each replaces the task's write of the same index. The checkpoint may be saved later.
struct WritesSaved {
  static constexpr std::string_view kType = "writes_saved";
  TaskRef task;
  std::string path;  // orders the tasks of a step
  std::vector<SavedWrite> writes;
};
BOOST_DESCRIBE_STRUCT(WritesSaved, (), (task, path, writes))

/// The thread has checkpoints of a client's run. Holds no blob, so projections can read it alone.
struct RunSeen {
  static constexpr std::string_view kType = "run_seen";
  RunId run;  // or the id of the input checkpoint with which it begins, if the client gave it none
  std::string subject;
};
BOOST_DESCRIBE_STRUCT(RunSeen, (), (run, subject))

/// A client that read this checkpoint as the latest has begun to go on from it. Others who had read it lose.
struct CheckpointClaimed {
  static constexpr std::string_view kType = "checkpoint_claimed";
  CheckpointRef at;
  std::uint64_t reader = 0;
};
BOOST_DESCRIBE_STRUCT(CheckpointClaimed, (), (at, reader))

/// A run that never began is forgotten.
struct RunDropped {
  static constexpr std::string_view kType = "run_dropped";
  RunId run;
};
BOOST_DESCRIBE_STRUCT(RunDropped, (), (run))

/// The thread's time to live has run out, and it has been pruned.
struct ThreadExpired {
  static constexpr std::string_view kType = "thread_expired";
};
BOOST_DESCRIBE_STRUCT(ThreadExpired, (), ())

/// The news of a run's end. It holds all that is to be sent, since the run may be deleted meanwhile.
struct Webhook {
  RunId run;
  std::string url;
  Blob description;
  Channels values;
  std::vector<Interrupt> interrupts;
  std::uint32_t failures = 0;
  std::optional<Time> retry_at;  // none while it is being sent
};
BOOST_DESCRIBE_STRUCT(Webhook, (), (run, url, description, values, interrupts, failures, retry_at))

struct WebhookQueued {
  static constexpr std::string_view kType = "webhook_queued";
  Webhook webhook;
};
BOOST_DESCRIBE_STRUCT(WebhookQueued, (), (webhook))

/// An attempt is over. Without `retry_at` it was the last.
struct WebhookTried {
  static constexpr std::string_view kType = "webhook_tried";
  RunId run;
  std::optional<Error> error;
  std::optional<Time> retry_at;
};
BOOST_DESCRIBE_STRUCT(WebhookTried, (), (run, error, retry_at))

struct WebhookResumed {
  static constexpr std::string_view kType = "webhook_resumed";
  RunId run;
};
BOOST_DESCRIBE_STRUCT(WebhookResumed, (), (run))

// What a thread's stream tells that the events above do not imply.

/// A graph goes on from the latest checkpoint of `ns`, which it has not just made.
struct GraphResumed {
  static constexpr std::string_view kType = "graph_resumed";
  std::string ns;
};
BOOST_DESCRIBE_STRUCT(GraphResumed, (), (ns))

/// A task stops with neither result nor failure: it or its subgraph asks, or it commands the parent graph.
struct TaskSuspended {
  static constexpr std::string_view kType = "task_suspended";
  TaskRef task;
};
BOOST_DESCRIBE_STRUCT(TaskSuspended, (), (task))

/// A task makes the call that a model asked for.
struct ToolCalled {
  static constexpr std::string_view kType = "tool_called";
  TaskRef task;
  std::string call_id;
  Blob request;  // the effect's
};
BOOST_DESCRIBE_STRUCT(ToolCalled, (), (task, call_id, request))

struct CustomWritten {
  static constexpr std::string_view kType = "custom_written";
  TaskRef task;
  Blob data;  // with context values masked
};
BOOST_DESCRIBE_STRUCT(CustomWritten, (), (task, data))

/// Where in a hosted graph something took place.
struct Venue {
  std::string ns;
  std::string node;
  std::int64_t step = 0;
  Blob message_metadata;
};
BOOST_DESCRIBE_STRUCT(Venue, (), (ns, node, step, message_metadata))

/// Part of a model's answer, which has been sent already.
struct TokensStreamed {
  static constexpr std::string_view kType = "tokens_streamed";
  RunId run;
  TaskRef task;
  MessageId message;
  std::vector<std::string> pieces;  // see graph/stream/pieces.h
  std::optional<Venue> venue;       // of a hosted graph's, in place of `task`
};
BOOST_DESCRIBE_STRUCT(TokensStreamed, (), (run, task, message, pieces, venue))

/// Ids up to `position` may have been sent for what the log no longer has.
struct StreamAdvanced {
  static constexpr std::string_view kType = "stream_advanced";
  std::uint64_t position = 0;
};
BOOST_DESCRIBE_STRUCT(StreamAdvanced, (), (position))

// What only a hosted graph's code can tell, as its worker reported it.

/// A moment of the stream. State in it is kept by channel, so that the log stores no message again.
struct MomentReported {
  static constexpr std::string_view kType = "moment_reported";
  RunId run;  // none for an edit
  Topic topic = Topic::values;
  Venue venue;
  MessageId message;
  Blob content;                    // an object, if there are `values`
  std::optional<Channels> values;  // further members of the content
  std::string key;                 // if set, `values` make one member of this name
};
BOOST_DESCRIBE_STRUCT(MomentReported, (), (run, topic, venue, message, content, values, key))

struct OpenQuestion {
  TaskId task;     // of the root graph
  std::string ns;  // of the graph whose `node` asks
  std::string node;
  Interrupt interrupt;
};
BOOST_DESCRIBE_STRUCT(OpenQuestion, (), (task, ns, node, interrupt))

/// How a thread stands at a checkpoint, so that reading it needs no worker.
struct Standing {
  Channels values;  // with delta channels rebuilt, and the writes of tasks that have finished
  std::vector<Task> next;
  std::vector<OpenQuestion> questions;
  std::optional<std::vector<std::string>> output;  // the channels of a run's result; none for all
};
BOOST_DESCRIBE_STRUCT(Standing, (), (values, next, questions, output))

struct StandingReported {
  static constexpr std::string_view kType = "standing_reported";
  CheckpointId at;  // of the root graph
  Standing standing;
};
BOOST_DESCRIBE_STRUCT(StandingReported, (), (at, standing))

using ThreadEvent =
    std::variant<ThreadDescribed, StatusChanged, ThreadDeleted, RunQueued, RunStarted, RunEnded,
                 CheckpointSaved, CheckpointAmended, EffectRecorded, TaskFinished, TaskPaused, TaskFailed,
                 WritesSaved, RunSeen, CheckpointClaimed, RunDropped, ThreadExpired, WebhookQueued,
                 WebhookTried, WebhookResumed, GraphResumed, TaskSuspended, ToolCalled, CustomWritten,
                 TokensStreamed, StreamAdvanced, ItemsRecalled, MomentReported, StandingReported>;
using ThreadEvents = std::vector<ThreadEvent>;

}  // namespace respool
