#pragma once

#include <optional>

#include "events/stream.h"
#include "persistence/database.h"

// How the log lies in LMDB. Records are appended by position, which is the cheapest write that LMDB has;
// each points at its stream's previous record, and a head row points at the last.
namespace respool::log_tables {

inline constexpr Table kRecords = 0;  // position -> previous position, record
inline constexpr Table kHeads = 1;    // stream -> head
inline constexpr Table kDue = 2;      // time, stream -> nothing
inline constexpr Table kMeta = 3;     // "end" -> the log's end at the last compaction

std::vector<std::string> names();

struct Head {
  StreamVersion version;
  Position position = 0;
  std::optional<Time> due;
};
BOOST_DESCRIBE_STRUCT(Head, (), (version, position, due))

struct StoredRecord {
  Position previous = 0;
  Record record;
};

/// At sequence 0 if the stream has no record.
Head head_of(const Transaction& txn, const StreamKey& stream);
/// Throws `corrupt_data`, naming the position, if the row is damaged.
StoredRecord decode_record(Row row);
StoredRecord record_at(const Transaction& txn, Position position);
Position end_of(const Transaction& txn);

/// Adds `record` at its position. Returns false, changing nothing, unless it follows its stream's head.
bool add_record(Transaction& txn, const Record& record, std::optional<Time> due);

/// Copies the streams that live, and the last records after `followed` of those that do not.
void copy_live(const Transaction& from, const std::shared_ptr<Environment>& to, Position followed);
/// Brings a copy of the log as of `copied` up to date.
void copy_since(const Transaction& from, const std::shared_ptr<Environment>& to, Position copied);

}  // namespace respool::log_tables
