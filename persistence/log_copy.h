#pragma once

#include <map>

#include "persistence/log_tables.h"

// Copying the log while it grows, for compaction and for backups. Each piece is read in a transaction of its
// own, because a long one would keep LMDB from reusing pages. First come the heads, and then the records. A
// record that is newer than the copy brings its stream's head again, so a copy that has reached the end is
// the log as of one commit. Everything throws StorageError or DecodeError.
namespace respool::log_tables {

/// How far a copy has come.
struct CopyPlace {
  Compacted origin;                      // tells the file from the one that a compaction puts in its place
  Position began = 0;                    // the log's end when the copy began
  std::optional<std::string> next_head;  // none once all have been read
  Position after = 0;
  bool is_at_end = false;
};
BOOST_DESCRIBE_STRUCT(CopyPlace, (), (origin, began, next_head, after, is_at_end))

/// As it is stored, also if it is damaged.
struct CopiedRow {
  std::string key;
  std::string value;
};
BOOST_DESCRIBE_STRUCT(CopiedRow, (), (key, value))

struct LogPiece {
  std::vector<CopiedRow> heads;  // with no value if the stream has ended
  std::vector<CopiedRow> records;
  CopyPlace next;

  std::size_t bytes() const;
};
BOOST_DESCRIBE_STRUCT(LogPiece, (), (heads, records, next))

CopyPlace start_of_copy(const Transaction& txn);
/// Throws `version_conflict` if the log has been compacted since the copy began.
LogPiece read_piece(const Transaction& txn, const CopyPlace& place);
/// Commits it.
void write_piece(const std::shared_ptr<Environment>& to, const LogPiece& piece);

/// A place as text, for a copy that another process asks for piece by piece.
std::string cursor_for(const CopyPlace& place);
/// The sealed piece at such a cursor, or the first if it is empty.
std::string piece_at(const Transaction& txn, const std::string& cursor);

/// Reads the pieces of one copy, less what a compaction is to remove.
class LogSieve {
 public:
  explicit LogSieve(const CompactionPlan& plan) : plan_(plan), scanned_(plan.followed) {}

  LogPiece read_sifted(const Transaction& txn, const CopyPlace& place);

 private:
  void note_later_endings(const Transaction& txn);
  bool keep(const Transaction& txn, CopiedRow& row) const;

  const CompactionPlan& plan_;
  Position scanned_;
  /// How the streams stood that have ended or been rebased after `followed`. They are left whole this time.
  std::map<StreamKey, StreamVersion> spared_;
};

}  // namespace respool::log_tables
