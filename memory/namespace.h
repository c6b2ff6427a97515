#pragma once

#include <deque>
#include <map>
#include <optional>

#include "events/memory_events.h"

// The state of one namespace of long-term memory: the fold of its events.
namespace respool {

using Labels = std::vector<std::string>;

/// The labels joined by dots, with any dot of their own escaped; this names the namespace's stream.
Result<std::string> namespace_name(const Labels& labels);

/// An item as one change left it.
struct Revision {
  std::uint64_t version = 0;  // counts the namespace's changes; 0 if the item has never existed
  Blob value;                 // none if it is deleted
  Time created_at;
  Time updated_at;
};
BOOST_DESCRIBE_STRUCT(Revision, (), (version, value, created_at, updated_at))

struct Job {
  JobSpec spec;
  std::uint32_t failures = 0;
  std::optional<Time> retry_at;
};
BOOST_DESCRIBE_STRUCT(Job, (), (spec, failures, retry_at))

struct Namespace {
  using Event = MemoryEvent;

  bool has_past = true;  // false if it was loaded from a snapshot, which has each item's last revision only
  std::uint64_t changes = 0;
  std::map<std::string, std::vector<Revision>, std::less<>> items;  // oldest revision first
  std::deque<Job> jobs;                                             // the first is the one being worked on
  std::deque<JobId> done;  // the last jobs that succeeded, so that a second delivery is known for one

  bool is_queued(const JobId& job) const;
  Revision latest(std::string_view key) const;
  /// None if that revision is not in memory.
  std::optional<Revision> revision(std::string_view key, std::uint64_t version) const;
};
BOOST_DESCRIBE_STRUCT(Namespace, (), (has_past, changes, items, jobs, done))

void apply(Namespace& space, const MemoryEvent& event, Time time);

// What the shell asks of every kind of state; graph/thread.h describes each.
inline bool needs_past(const Namespace& /*space*/, const MemoryEvent& /*event*/) { return false; }
Namespace present_of(const Namespace& space);
void add_past(Namespace& space, Namespace whole);
inline bool ends_stream(const MemoryEvent& /*event*/) { return false; }
std::optional<Time> due_of(const Namespace& space);

}  // namespace respool
