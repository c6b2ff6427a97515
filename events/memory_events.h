#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "events/job_events.h"

// Everything that can happen in a namespace of long-term memory. These types are the stored format: add
// members at the end, and events at the end of MemoryEvent.
namespace respool {

/// Where a change came from.
struct Origin {
  ThreadId thread;
  RunId run;
  CallId call;  // the same when a write or a job is delivered again, which then changes nothing
  CallId job;   // if a job made the change
  std::vector<std::string> messages;  // the ids of those that it rests on
  std::string moved_from;             // names the store that a migration copied the value from
  std::string subject;                // the user of that run or job, by which an erasure finds the change
};
BOOST_DESCRIBE_STRUCT(Origin, (), (thread, run, call, job, messages, moved_from, subject))

/// Marks an item as one turn of a conversation. Turns follow each other in the order of their first put.
struct Turn {
  std::string conversation;
  std::string speaker;
  std::string date;
};
BOOST_DESCRIBE_STRUCT(Turn, (), (conversation, speaker, date))

/// How search finds an item.
struct Indexing {
  std::optional<std::vector<std::string>> fields;  // paths; none for the whole value, empty for nothing
  std::optional<Turn> turn;
  std::string vector;  // the caller's own, as little-endian floats; several stand end to end
  std::string vector_model;
  std::uint32_t vector_count = 1;
  std::vector<std::string> tags;  // see persistence/item_tags.h
};
BOOST_DESCRIBE_STRUCT(Indexing, (), (fields, turn, vector, vector_model, vector_count, tags))

/// Events about items hold no blob, so that projections can read each alone.
struct ItemPut {
  static constexpr std::string_view kType = "item_put";
  std::string key;
  std::uint64_t version = 0;
  std::string value;
  Origin origin;
  std::optional<Duration> ttl;
  Indexing indexing;
  std::uint64_t restores = 0;        // the version that an undo brings back, whose vectors still hold
  std::optional<Duration> ttl_left;  // in place of `ttl`, until a read first starts that again

  /// When the time to live began, for a put at `time`.
  Time ttl_start(Time time) const { return ttl && ttl_left ? time + *ttl_left - *ttl : time; }
};
BOOST_DESCRIBE_STRUCT(ItemPut, (), (key, version, value, origin, ttl, indexing, restores, ttl_left))

struct ItemDeleted {
  static constexpr std::string_view kType = "item_deleted";
  std::string key;
  std::uint64_t version = 0;
  Origin origin;
};
BOOST_DESCRIBE_STRUCT(ItemDeleted, (), (key, version, origin))

/// A read starts the item's time to live again.
struct ItemRefreshed {
  static constexpr std::string_view kType = "item_refreshed";
  std::string key;
};
BOOST_DESCRIBE_STRUCT(ItemRefreshed, (), (key))

/// The item goes, and its history with it.
struct ItemExpired {
  static constexpr std::string_view kType = "item_expired";
  std::string key;
  std::uint64_t version = 0;
};
BOOST_DESCRIBE_STRUCT(ItemExpired, (), (key, version))

/// These items and jobs go, with their history. Compaction then takes the keys out of this event too.
struct ItemsErased {
  static constexpr std::string_view kType = "items_erased";
  std::vector<std::string> keys;
  std::vector<CallId> jobs;
  std::uint64_t version = 0;       // the namespace's last, which must not be given out again
  std::vector<std::string> tasks;  // the hashes of those that no other job has
};
BOOST_DESCRIBE_STRUCT(ItemsErased, (), (keys, jobs, version, tasks))

/// Ends the stream.
struct NamespaceErased {
  static constexpr std::string_view kType = "namespace_erased";
};
BOOST_DESCRIBE_STRUCT(NamespaceErased, (), ())

using MemoryEvent = std::variant<ItemPut, ItemDeleted, ItemRefreshed, ItemExpired, JobQueued, JobJoined,
                                 JobPostponed, JobEnded, JobUndone, ItemsErased, NamespaceErased>;
using MemoryEvents = std::vector<MemoryEvent>;

}  // namespace respool
