#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <thread>

#include "persistence/data_folder.h"
#include "persistence/journal.h"
#include "persistence/projection.h"

namespace respool {

/// An actor's state as of one record, so that waking it reads only the records after that one.
struct Snapshot {
  StreamVersion version;
  std::string bytes;
};
BOOST_DESCRIBE_STRUCT(Snapshot, (), (version, bytes))

struct VerifyOptions {
  bool repairs = false;  // the derived rows, unless the log is damaged
  std::stop_token stop;
};

class Redaction;

/// Snapshots and projections, in a file of their own that may be deleted while the server is stopped.
/// One thread follows the journal and writes them in batches, off the commit path. Any thread may call it.
class DerivedStore {
 public:
  /// Keeps the indexes of threads and runs, and `projections` besides.
  static Result<std::unique_ptr<DerivedStore>> open(const DataFolder& folder, Journal& journal,
                                                    std::vector<Projection> projections);

  DerivedStore(DatabaseOptions options, Journal& journal, std::vector<Projection> projections);
  ~DerivedStore();

  /// Keeps `snapshot`, whose record must be durable, in place of the stream's last one. It may be lost.
  void save_snapshot(const StreamKey& stream, Snapshot snapshot);
  /// None if there is none or it is damaged. It may be of an earlier incarnation.
  std::optional<Snapshot> snapshot(const StreamKey& stream) const;

  /// Calls `done` once the projections cover every append of this kind that has succeeded, so that a client
  /// reads its own writes. It runs on any thread, and must not block.
  void when_current(StreamKind kind, Callback<> done);
  /// False if that cannot be known without asking other nodes.
  bool is_current(StreamKind kind) const { return !journal_.is_shared() && cursor_ >= journal_.end(kind); }
  /// Whether they cover every such append to one stream. It may read the disk.
  bool is_current(const StreamKey& stream) const {
    return !journal_.is_shared() && cursor_ >= journal_.end(stream).value_or(UINT64_MAX);
  }
  /// For queries of the projections. Throws StorageError.
  Transaction read() const { return database_.read(); }
  /// Commits what `change` writes, between the projections' batches. Blocks.
  Result<> write(const std::function<void(Transaction&)>& change);
  /// How many positions the projections are behind the log.
  std::uint64_t lag() const;

  /// Compacts this file and the journal, while both go on serving; only `write` waits. Afterwards no byte is
  /// left of what had ended, was void, had expired or was erased. A crash at any point loses nothing. Blocks.
  Result<> compact(const std::stop_token& stop = {});
  /// None if there is nothing to remove. Otherwise `interval` after the last one, or after an erasure at
  /// once.
  Result<std::optional<Time>> compaction_due(Duration interval) const;

  /// The position of the last erasure that the projections have met.
  Result<Position> last_erasure() const;

  /// Checks the journal, makes every projection again from it in a scratch file, and compares those rows with
  /// the live ones. Blocks.
  Result<Verification> verify(const VerifyOptions& options = {});

  std::uint64_t stored_bytes() const { return database_.file_bytes(); }

 private:
  /// In the table of cursors; 0 if there is no such row.
  static Position position_in(const Transaction& txn, std::string_view row);
  static void note_litter(Transaction& txn, std::span<const Record> records);

  Position least_cursor(const Transaction& txn) const;
  Position starting_cursor();
  void after_next_round(Callback<> done);
  /// When it succeeds, all that was appended or saved before the call is in the file.
  Result<> wait_for_round();
  void work_until(const std::stop_token& stop);
  void catch_up(const std::stop_token& stop);
  /// These two return where the projections in `file` then stand.
  Position project_page(const std::shared_ptr<Environment>& file, Position after, Position until) const;
  Position project_until(const std::shared_ptr<Environment>& file, Position after, Position until,
                         const std::stop_token& stop) const;
  void rewrite(const Redaction& redaction, const std::stop_token& stop);
  void compare_with_log(const VerifyOptions& options, Verification& result);
  void write_snapshots(const std::map<StreamKey, Snapshot>& snapshots);

  Journal& journal_;
  std::vector<Projection> projections_;
  Database database_;
  std::atomic<Position> cursor_;  // of the projection that is furthest behind
  std::mutex upkeep_mutex_;       // these three are taken in this order
  std::mutex outside_mutex_;      // of `write`
  std::mutex write_mutex_;
  std::mutex queue_mutex_;
  std::condition_variable_any wanted_;
  std::map<StreamKey, Snapshot> snapshots_;
  std::vector<Callback<>> waiters_;
  std::jthread worker_;
};

}  // namespace respool
