#pragma once

#include <optional>
#include <set>
#include <span>
#include <vector>

#include "events/clearance.h"
#include "events/thread_events.h"
#include "persistence/projection.h"

// The projection that finds threads by metadata and status without waking them.
namespace respool {

enum class ThreadOrder : std::uint8_t { created_at, updated_at, thread_id, status };
BOOST_DESCRIBE_ENUM(ThreadOrder, created_at, updated_at, thread_id, status)

/// A limit that no page reaches.
inline constexpr std::size_t kEveryThread = std::size_t{1} << 40;

struct ThreadQuery {
  std::string space;
  Json metadata;  // null, or what a thread's metadata must contain
  Json values;    // likewise for its values; the index only narrows these down
  std::optional<ThreadStatus> status;
  std::optional<std::set<ThreadId>> ids;
  ThreadOrder order = ThreadOrder::created_at;
  bool descending = true;
  std::size_t offset = 0;
  std::size_t limit = 10;
  ClearancePtr clearance;
};

void project_threads(Transaction& txn, std::span<const Record> records);

/// The threads that hold checkpoints of a client's `runs`, or all threads if none are given. Throws.
std::set<ThreadId> threads_of_runs(const Transaction& txn, const std::string& space,
                                   const std::optional<std::vector<RunId>>& runs);

/// In order of creation or status, this reads about as many rows as its page ends at. In the other orders it
/// reads the fewer of the matches and the threads that it passes over. Throws.
std::vector<ThreadId> find_threads(const Transaction& txn, const ThreadQuery& query);
/// Reads one row if the query has at most one plain condition, and otherwise each match. Throws.
std::uint64_t count_threads(const Transaction& txn, ThreadQuery query);

}  // namespace respool
