#pragma once

#include <atomic>
#include <condition_variable>
#include <span>

#include "persistence/database.h"
#include "persistence/journal.h"

namespace respool {

/// Told, on the journal's thread, of each commit: how many records it held, and when it began.
using CommitListener = std::function<void(std::size_t records, std::chrono::steady_clock::time_point began)>;

/// What both journals share: the log in a local file, from which all reads come, and the queue of appends.
/// A journal adds the one thread that empties the queue and makes it durable.
class LogFile : public Journal {
 public:
  void append(Record record, std::optional<Time> due, Callback<> done) override;
  Result<StreamVersion> version(const StreamKey& stream) const override;
  Result<std::vector<Record>> read(const StreamKey& stream, std::uint64_t after) const override;
  Result<Page> follow(Position after, std::size_t max_bytes) const override;
  Position end() const override { return std::max<Position>({thread_end_, memory_end_, cron_end_}); }
  Position end(StreamKind kind) const override { return this->*end_of_kind(kind); }
  Result<Position> end(const StreamKey& stream) const override;
  Result<std::vector<StreamKey>> due(Time from, Time until) const override;
  Result<> compact(const CompactionPlan& plan) override;
  Result<Compacted> last_compaction() const override;
  Result<Verification> verify(const std::stop_token& stop) const override;
  Result<std::string> backup_piece(const std::string& cursor) const override;
  std::uint64_t stored_bytes() const override { return database_.file_bytes(); }

 protected:
  /// Throws StorageError.
  LogFile(std::filesystem::path file, Sync sync);

  struct Append {
    Record record;
    std::optional<Time> due;
    Callback<> done;
    Result<> outcome;
  };

  /// What has queued up. It waits until there is something, `wake` is called or `patience` has passed.
  std::vector<Append> take_appends(const std::stop_token& stop, std::chrono::milliseconds patience);
  void wake();

  Transaction view() const { return database_.read(); }
  /// Throws `storage_full` short of the disk's end, because reading what the log has taken needs the
  /// projections to grow.
  void check_room() const;
  /// Commits what `change` writes. Throws StorageError.
  void write(const std::function<void(Transaction&)>& change);
  /// Has `end` cover a record that has been committed.
  void publish(const Record& record);
  /// Likewise for positions whose records are gone.
  void skip_to(Position position);

 private:
  static std::atomic<Position> LogFile::* end_of_kind(StreamKind kind);
  void rewrite(const CompactionPlan& plan);

  const std::filesystem::path folder_;
  Database database_;
  std::atomic<Position> thread_end_;
  std::atomic<Position> memory_end_;
  std::atomic<Position> cron_end_;
  std::atomic<Position> last_ending_;  // of any stream, since one that has ended has no head
  mutable std::mutex compaction_mutex_;
  std::mutex commit_mutex_;
  std::mutex queue_mutex_;
  std::condition_variable_any queue_filled_;
  std::vector<Append> queue_;
  bool is_woken_ = false;
};

inline Error stream_has_changed() {
  return {Code::version_conflict, "the stream has changed since it was read"};
}

}  // namespace respool
