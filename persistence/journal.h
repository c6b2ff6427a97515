#pragma once

#include <optional>
#include <stop_token>
#include <vector>

#include "persistence/verification.h"

namespace respool {

struct CompactionPlan {
  /// Only what had ended or was void by this position goes, so that followers still learn of the rest.
  Position followed = 0;
  /// If set, it may change the events of each record that stays, up to `followed`, and says whether it has.
  std::function<bool(Record&)> redact;
  std::stop_token stop;
};

struct Compacted {
  Position through = 0;  // its plan's `followed`
  Time at;               // when it began; or when the log did, if it has had none
};
BOOST_DESCRIBE_STRUCT(Compacted, (), (through, at))

/// The log: the one source of truth. Any thread may call it. Only `append` returns before its work is
/// done, so actors leave the other calls to a pool.
class Journal {
 public:
  virtual ~Journal() = default;

  /// Adds `record` to its stream and notes when the stream next needs waking. Success means that both are
  /// synced to disk. Fails with `version_conflict`, storing nothing, unless the record directly follows
  /// the stream's last one. After `storage_failed` the outcome is unknown: read the stream again.
  /// A record that raises its version's `base` rebases the stream: the records before it become void.
  /// Appends complete in order; `done` runs on the journal's thread and must not block.
  virtual void append(Record record, std::optional<Time> due, Callback<> done) = 0;

  /// Whether other processes append too. Reads then see their records a little later, or after `catch_up`.
  virtual bool is_shared() const { return false; }
  /// Calls `done` once reads cover every append that had succeeded anywhere, as `append` calls its own.
  virtual void catch_up(const Callback<>& done) { done({}); }

  /// Where the stream stands; sequence 0 if it has no record or has ended.
  virtual Result<StreamVersion> version(const StreamKey& stream) const = 0;

  /// The records of the stream's current incarnation after sequence `after`, oldest first, less the void.
  virtual Result<std::vector<Record>> read(const StreamKey& stream, std::uint64_t after) const = 0;

  struct Page {
    std::vector<Record> records;  // less those that are damaged, which reading their stream reports
    Position cursor = 0;          // to go on from
  };

  /// The next records of all streams, about `max_bytes` of them.
  virtual Result<Page> follow(Position after, std::size_t max_bytes) const = 0;

  /// The position of the last record whose append has succeeded.
  virtual Position end() const = 0;
  /// A position at or after the last such record of this kind, and no later than `end`.
  virtual Position end(StreamKind kind) const = 0;
  /// Likewise for one stream, also if that record ended it.
  virtual Result<Position> end(const StreamKey& stream) const = 0;

  /// The streams that are due at a time in [from, until].
  virtual Result<std::vector<StreamKey>> due(Time from, Time until) const = 0;

  /// Removes every byte of void records and of streams that have ended, while appends go on. A crash or a
  /// failure leaves the log as it was. Fails with `storage_full`, before it writes, if there is no room.
  virtual Result<> compact(const CompactionPlan& plan) = 0;
  virtual Result<Compacted> last_compaction() const = 0;

  /// Checks every record and every stream's chain, while appends go on. Damage is a finding, not an error.
  virtual Result<Verification> verify(const std::stop_token& stop) const = 0;

  /// A few megabytes of a backup, for persistence/backup.h, which reads the next cursor from it. The first
  /// is empty. Fails with `version_conflict` if there has been a compaction since that one.
  virtual Result<std::string> backup_piece(const std::string& cursor) const = 0;

  virtual std::uint64_t stored_bytes() const = 0;
};

}  // namespace respool
