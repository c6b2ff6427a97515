#pragma once

#include <optional>

#include "persistence/database.h"
#include "persistence/journal.h"

// How the log lies in LMDB. Records are appended by position, which is the cheapest write that LMDB has;
// each points at its stream's previous record, and a head row points at the last.
//
// Among a million heads, each one that changes would cost its commit two pages at random places. So a head is
// written to the small table of fresh heads, where it hides any older one, and those settle now and then.
namespace respool::log_tables {

inline constexpr Table kRecords = 0;     // position -> previous position, record
inline constexpr Table kHeads = 1;       // stream -> head
inline constexpr Table kDue = 2;         // time, stream -> nothing
inline constexpr Table kMeta = 3;        // "compacted" -> the last compaction; "end" -> the log's end then
inline constexpr Table kFreshHeads = 4;  // stream -> head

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

/// The head that counts, as it is stored.
std::optional<std::string_view> head_row(const Transaction& txn, std::string_view key);
/// At sequence 0 if the stream has no record.
Head head_of(const Transaction& txn, const StreamKey& stream);
/// Throws `corrupt_data`, naming the position, if the row is damaged.
StoredRecord decode_record(Row row);
StoredRecord record_at(const Transaction& txn, Position position);
std::string due_key(Time due, std::string_view head_key);

Position end_of(const Transaction& txn);
/// For a copy, whose last records may have been left out.
void set_end(Transaction& txn, Position end);
/// All zero if none is noted.
Compacted compaction_of(const Transaction& txn);
void set_compaction(Transaction& txn, const Compacted& compacted);

bool follows(const StreamVersion& next, const StreamVersion& last);
/// Adds `record` at its position, as the one after `head`.
void put_record(Transaction& txn, const Record& record, std::optional<Time> due, const Head& head);
/// Adds `record` at its position. Returns false, changing nothing, unless it follows its stream's head.
bool add_record(Transaction& txn, const Record& record, std::optional<Time> due);

}  // namespace respool::log_tables
