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
inline constexpr Table kThreads = 2;      // see thread_index.cpp
inline constexpr Table kThreadTerms = 3;  // likewise

inline std::vector<std::string> names() { return {"cursors", "snapshots", "threads", "thread_terms"}; }
}  // namespace derived_tables

/// Rows made from the log, which can be dropped and made again.
struct Projection {
  std::string_view name;  // keys its cursor
  /// Brings the rows up to date with the next `records`, whose streams may have ended since. Throws.
  void (*project)(Transaction& txn, std::span<const Record> records);
};

}  // namespace respool
