#pragma once

#include <optional>
#include <span>
#include <vector>

#include "events/thread_events.h"
#include "persistence/projection.h"

// The projection that finds runs across threads without waking them. It holds no text of a conversation.
namespace respool {

struct RunRow {
  ThreadId thread;
  RunId id;
  std::string graph;
  std::string graph_version;
  std::string subject;
  Time created_at;
  Duration took{};  // from then until its last change of status
  RunStatus status = RunStatus::pending;
  std::optional<Error> error;
  std::vector<std::uint64_t> recalled;  // see ItemsRecalled
};
BOOST_DESCRIBE_STRUCT(RunRow, (),
                      (thread, id, graph, graph_version, subject, created_at, took, status, error, recalled))

/// Every condition that is set must hold.
struct RunQuery {
  std::string space;
  std::string subject;
  ThreadId thread;
  std::string graph;
  std::string graph_version;
  std::optional<RunStatus> status;
  std::string error;  // part of its code or its message, in any case
  std::optional<std::uint64_t> recalled;
  std::optional<Time> since;  // of its creation
  std::optional<Time> until;  // exclusive
  std::string cursor;         // of an earlier page
  std::size_t limit = 10;
};

struct RunPage {
  std::vector<RunRow> runs;  // newest first
  std::string cursor;        // empty if there are no more
};

void project_runs(Transaction& txn, std::span<const Record> records);

/// Time, user, thread, failure and recall are indexed; other conditions scan what those select. A long scan
/// gives a short page and a cursor. Throws.
RunPage find_runs(const Transaction& txn, const RunQuery& query);

/// The cursor that goes on after `run`.
std::string cursor_after(const RunRow& run);

}  // namespace respool
