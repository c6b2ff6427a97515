#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "graph/commands.h"

// LangGraph's checkpointer contract, for a client that runs its own graph. Its values are bytes that only it
// can read back. The described structs are also the wire format, as events/msgpack.h encodes them.
namespace respool {

/// A checkpoint whose values the client remembers, so that neither side sends them again.
struct KnownBase {
  CheckpointRef at;  // with no id if there is none
  std::uint64_t tag = 0;
};
BOOST_DESCRIBE_STRUCT(KnownBase, (), (at, tag))

/// One element, or else a run of those that the same channel has in the base.
struct ListPiece {
  Blob element;
  std::uint64_t from = 0;
  std::uint64_t count = 0;
};
BOOST_DESCRIBE_STRUCT(ListPiece, (), (element, from, count))

/// With neither member, it is what the same channel holds in the base.
struct SentValue {
  Blob whole;
  std::optional<std::vector<ListPiece>> pieces;
};
BOOST_DESCRIBE_STRUCT(SentValue, (), (whole, pieces))

using SentValues = std::map<std::string, SentValue>;

/// Lets only one of those who read a checkpoint at once write to it, since a delta channel is rebuilt from
/// every write there. It holds unless another has claimed the checkpoint since `seen` did.
struct Claim {
  std::uint64_t seen = 0;
  std::uint64_t reader = 0;  // random for each read; 0 for the run that saved the checkpoint
};
BOOST_DESCRIBE_STRUCT(Claim, (), (seen, reader))

struct SaveOutcome {
  bool is_saved = false;  // if not, the base is unknown here: send it again without one
  Time incarnation;       // when the thread was created
};
BOOST_DESCRIBE_STRUCT(SaveOutcome, (), (is_saved, incarnation))

/// Creates the thread if need be. Fails with `version_conflict` if the thread is not as the client expects.
struct PutCheckpoint {
  using Reply = SaveOutcome;
  KnownBase base;
  std::optional<Time> incarnation;  // the one that the client has seen, if any
  std::optional<Claim> claim;       // on the parent
  CheckpointRef at;
  CheckpointId parent;
  bool follows_latest = false;  // `parent` must still be the latest; without one, there must be none
  std::uint64_t tag = 0;
  SentValues values;  // all of them
  Blob fields;
  Blob metadata;
  Blob configurable;  // joins the metadata, less its secrets
};
BOOST_DESCRIBE_STRUCT(PutCheckpoint, (),
                      (base, incarnation, claim, at, parent, follows_latest, tag, values, fields, metadata,
                       configurable))

struct SentWrite {
  std::int64_t index = 0;  // the first to arrive stays, except below 0, where the last does
  std::string channel;
  SentValue value;
};
BOOST_DESCRIBE_STRUCT(SentWrite, (), (index, channel, value))

/// The checkpoint need not have arrived yet.
struct PutWrites {
  using Reply = SaveOutcome;
  KnownBase base;
  std::optional<Time> incarnation;
  std::optional<Claim> claim;
  TaskRef task;
  std::string path;
  std::vector<SentWrite> writes;
};
BOOST_DESCRIBE_STRUCT(PutWrites, (), (base, incarnation, claim, task, path, writes))

/// Saves in one record, and so with one sync. Each stands or falls by itself: one that is refused has no
/// outcome.
struct SaveTogether {
  using Reply = std::vector<std::optional<SaveOutcome>>;
  std::vector<std::variant<PutCheckpoint, PutWrites>> saves;
};

struct PendingWrite {
  TaskId task;
  std::string channel;
  SentValue value;
};
BOOST_DESCRIBE_STRUCT(PendingWrite, (), (task, channel, value))

struct SavedCheckpoint {
  CheckpointId id;
  CheckpointId parent;
  std::uint64_t tag = 0;
  SentValues values;  // its base is the checkpoint before it in the reply, or else the request's
  Blob fields;
  JsonText metadata;
  std::vector<PendingWrite> writes;  // in the order that they apply
  std::uint64_t claimed_by = 0;
};
BOOST_DESCRIBE_STRUCT(SavedCheckpoint, (), (id, parent, tag, values, fields, metadata, writes, claimed_by))

struct SavedCheckpoints {
  Time incarnation;
  std::vector<std::optional<SavedCheckpoint>> found;  // for the first of those asked for, at least
};
BOOST_DESCRIBE_STRUCT(SavedCheckpoints, (), (incarnation, found))

struct ReadCheckpoints {
  using Reply = SavedCheckpoints;
  KnownBase base;
  std::vector<CheckpointRef> wanted;  // one with no id means its namespace's latest
};
BOOST_DESCRIBE_STRUCT(ReadCheckpoints, (), (base, wanted))

/// Greatest id first. A thread of a native graph has none.
struct ListCheckpoints {
  using Reply = std::vector<CheckpointRef>;
  std::optional<std::string> ns;  // by default all
  CheckpointId id;                // that one alone
  CheckpointId before;            // exclusive
  Blob metadata;                  // what a checkpoint's must contain
  std::optional<std::uint64_t> limit;
};
BOOST_DESCRIBE_STRUCT(ListCheckpoints, (), (ns, id, before, metadata, limit))

struct DeltaHistory {
  std::optional<SentValue> seed;     // in the nearest ancestor that holds a value
  std::vector<PendingWrite> writes;  // of that ancestor and those after it, oldest first
};
BOOST_DESCRIBE_STRUCT(DeltaHistory, (), (seed, writes))

/// What the client needs to rebuild channels that its checkpoints hold only now and then.
struct ReadDeltaHistory {
  using Reply = std::map<std::string, DeltaHistory>;
  CheckpointRef at;
  std::vector<std::string> channels;
};
BOOST_DESCRIBE_STRUCT(ReadDeltaHistory, (), (at, channels))

/// A call as it travels.
template <class Call>
struct Addressed {
  ThreadId thread;
  Call call;
  BOOST_DESCRIBE_CLASS(Addressed, (), (thread, call), (), ())
};

/// Null if there is none, or it is no longer as the client remembers it.
const Checkpoint* find_base(const Thread& thread, const KnownBase& base);
inline bool knows_base(const Thread& thread, const KnownBase& base) {
  return !base.at.id || find_base(thread, base);
}

/// Refuses a thread that a native graph runs.
Result<> check_is_clients(const Thread& thread, const Setting& setting);

Result<ThreadEvents> decide(const Thread& thread, const PutCheckpoint& command, const Setting& setting);
Result<ThreadEvents> decide(const Thread& thread, const PutWrites& command, const Setting& setting);

Result<SavedCheckpoints> look_up(const Thread& thread, const ReadCheckpoints& query, const Setting& setting);
Result<ListCheckpoints::Reply> look_up(const Thread& thread, const ListCheckpoints& query,
                                       const Setting& setting);
Result<ReadDeltaHistory::Reply> look_up(const Thread& thread, const ReadDeltaHistory& query,
                                        const Setting& setting);

bool needs_past(const Thread& thread, const PutCheckpoint& command);
bool needs_past(const Thread& thread, const PutWrites& command);
bool needs_past(const Thread& thread, const SaveTogether& command);
bool needs_past(const Thread& thread, const ReadCheckpoints& query);
inline bool needs_past(const Thread& /*thread*/, const ListCheckpoints& /*query*/) { return true; }
inline bool needs_past(const Thread& /*thread*/, const ReadDeltaHistory& /*query*/) { return true; }

}  // namespace respool
