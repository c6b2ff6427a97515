#pragma once

#include <span>
#include <string>

#include "events/stream.h"
#include "persistence/database.h"

namespace respool {

/// The tables of the derived file.
namespace derived_tables {
inline constexpr Table kCursors = 0;      // projection -> position
inline constexpr Table kSnapshots = 1;    // stream -> snapshot
inline constexpr Table kThreads = 2;      // see thread_rows.h
inline constexpr Table kThreadTerms = 3;  // likewise

inline constexpr Table kNamespaces = 4;  // these five: see item_tables.cpp
inline constexpr Table kLiveItems = 5;
inline constexpr Table kPastItems = 6;
inline constexpr Table kItemHistory = 7;
inline constexpr Table kItemChanges = 8;

inline constexpr Table kVectorSets = 9;  // these five: see vector_tables.cpp
inline constexpr Table kVectors = 10;
inline constexpr Table kVectorCodes = 11;
inline constexpr Table kVectorGraphs = 12;
inline constexpr Table kEmbeddingQueue = 13;

inline constexpr Table kJobs = 14;  // these five: see job_tables.cpp
inline constexpr Table kJobJoins = 15;
inline constexpr Table kJobLists = 16;
inline constexpr Table kJobTasks = 17;
inline constexpr Table kJobMarks = 18;

inline constexpr Table kItemTags = 19;  // see item_tags.cpp

inline constexpr Table kThreadOrders = 20;  // these two: see thread_rows.h
inline constexpr Table kThreadCounts = 21;
inline constexpr Table kCrons = 22;  // see actors/crons/cron_rows.cpp

inline constexpr Table kRuns = 23;  // these two: see run_index.cpp
inline constexpr Table kRunTerms = 24;

inline std::vector<std::string> names() {
  return {"cursors",       "snapshots",       "threads",       "thread_terms",  "namespaces", "live_items",
          "past_items",    "item_history",    "item_changes",  "vector_sets",   "vectors",    "vector_codes",
          "vector_graphs", "embedding_queue", "jobs",          "job_joins",     "job_lists",  "job_tasks",
          "job_marks",     "item_tags",       "thread_orders", "thread_counts", "crons",      "runs",
          "run_terms"};
}
}  // namespace derived_tables

/// Rows made from the log, which can be dropped and made again.
struct Projection {
  std::string_view name;  // keys its cursor
  /// Brings the rows up to date with the next `records`, whose streams may have ended since. Throws.
  std::function<void(Transaction& txn, std::span<const Record> records)> project;
};

}  // namespace respool
