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

/// Snapshots and projections, in a file of their own that may be deleted while the server is stopped.
/// One thread follows the journal and writes them in batches, off the commit path. Any thread may call it.
class DerivedStore {
 public:
  /// Keeps the indexes of threads and runs, and `projections` besides.
  static Result<std::unique_ptr<DerivedStore>> open(const DataFolder& folder, Journal& journal,
                                                    std::vector<Projection> projections);

  DerivedStore(DatabaseOptions options, Journal& journal, std::vector<Projection> projections);

  /// Keeps `snapshot`, whose record must be durable, in place of the stream's last one. It may be lost.
  void save_snapshot(const StreamKey& stream, Snapshot snapshot);
  /// None if there is none or it is damaged. It may be of an earlier incarnation.
  std::optional<Snapshot> snapshot(const StreamKey& stream) const;

  /// Calls `done` once the projections cover every append of this kind that has succeeded, so that a client
  /// reads its own writes. It runs on the caller's thread or the store's, and must not block.
  void when_current(StreamKind kind, Callback<> done);
  bool is_current(StreamKind kind) const { return cursor_ >= journal_.end(kind); }
  /// Whether they cover every such append to one stream. It may read the disk.
  bool is_current(const StreamKey& stream) const {
    return cursor_ >= journal_.end(stream).value_or(UINT64_MAX);
  }
  /// For queries of the projections. Throws StorageError.
  Transaction read() const { return database_.read(); }
  /// Commits what `change` writes, between the projections' batches. Blocks.
  Result<> write(const std::function<void(Transaction&)>& change);
  /// How many positions the projections are behind the log.
  std::uint64_t lag() const;

  /// Compacts the journal and this file. Afterwards no byte is left of what had ended or was void. Blocks.
  Result<> compact();
  std::uint64_t stored_bytes() const { return database_.file_bytes(); }

 private:
  void work_until(const std::stop_token& stop);
  void catch_up(const std::stop_token& stop);
  void project_page();
  void write_snapshots(const std::map<StreamKey, Snapshot>& snapshots);

  Journal& journal_;
  std::vector<Projection> projections_;
  Database database_;
  std::atomic<Position> cursor_;  // of the projection that is furthest behind
  std::mutex write_mutex_;
  std::mutex queue_mutex_;
  std::condition_variable_any wanted_;
  std::map<StreamKey, Snapshot> snapshots_;
  std::vector<Callback<>> waiters_;
  std::jthread worker_;
};

}  // namespace respool
