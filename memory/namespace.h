#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "events/memory_events.h"

// The state of one namespace of long-term memory: the fold of its events. It holds only what deciding
// needs. Values and history are in rows (persistence/item_tables.h), and are read from there.
namespace respool {

struct Entry {
  std::uint64_t version = 0;  // 0 if there is no such item
  std::optional<Duration> ttl;
  Time touched_at;  // last put or refreshed
};
BOOST_DESCRIBE_STRUCT(Entry, (), (version, ttl, touched_at))

struct Expiry {
  Time at;
  std::string key;

  auto operator<=>(const Expiry&) const = default;
};
BOOST_DESCRIBE_STRUCT(Expiry, (), (at, key))

/// What deciding needs of a job. The rest is in rows (persistence/job_tables.h).
struct QueuedJob {
  CallId id;
  std::string target;
  std::string task_hash;
  std::string subject;
  ThreadId thread;
  std::vector<Handoff> handoffs;
  std::uint32_t failures = 0;
  std::optional<Time> retry_at;
};
BOOST_DESCRIBE_STRUCT(QueuedJob, (), (id, target, task_hash, subject, thread, handoffs, failures, retry_at))

struct Namespace {
  using Event = MemoryEvent;

  bool has_past = true;  // a snapshot leaves nothing out
  std::uint64_t changes = 0;
  std::map<std::string, Entry, std::less<>> items;
  std::set<Expiry> expiries;
  std::deque<QueuedJob> jobs;     // the first is the one being worked on
  std::deque<std::string> tasks;  // the hashes of the last that were logged whole
  /// The last calls that took effect, each with the version that it made, so that a repeat is known for one.
  std::map<CallId, std::uint64_t> calls;
  std::deque<CallId> calls_by_age;
  std::map<std::string, std::size_t> dimensions;  // of callers' vectors, by model

  Entry entry(std::string_view key) const;
  /// The job with this id, or the one that a turn with this id has joined.
  const QueuedJob* queued(const CallId& id) const;
  std::optional<std::uint64_t> version_made_by(const CallId& call) const;
};
BOOST_DESCRIBE_STRUCT(Namespace, (), (changes, items, expiries, jobs, tasks, calls, calls_by_age, dimensions))

void apply(Namespace& space, const MemoryEvent& event, Time time);

// What the shell asks of every kind of state; graph/thread.h describes each.
inline bool needs_past(const Namespace& /*space*/, const MemoryEvent& /*event*/) { return false; }
// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): spares a copy, and is used at once
inline const Namespace& present_of(const Namespace& space) { return space; }
inline void add_past(Namespace& /*space*/, const Namespace& /*whole*/) {}
inline bool ends_stream(const MemoryEvent& event) { return std::holds_alternative<NamespaceErased>(event); }
std::optional<Time> due_of(const Namespace& space);

}  // namespace respool
