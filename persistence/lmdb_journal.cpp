#include "persistence/lmdb_journal.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <ranges>
#include <thread>

#include <spdlog/spdlog.h>

#include "events/limits.h"
#include "persistence/log_check.h"
#include "persistence/log_copy.h"
#include "persistence/rows.h"

namespace respool {
namespace {

using namespace log_tables;

class LmdbJournal final : public Journal {
 public:
  LmdbJournal(DatabaseOptions options, CommitListener on_commit)
      : folder_(options.path.parent_path()),
        database_(std::move(options)),
        on_commit_(std::move(on_commit)),
        thread_end_(open_end(database_)),
        memory_end_(thread_end_.load()),
        cron_end_(thread_end_.load()),
        last_ending_(thread_end_.load()),
        writer_([this](const std::stop_token& stop) { write_until(stop); }) {}

  void append(Record record, std::optional<Time> due, Callback<> done) override {
    {
      const std::scoped_lock lock(queue_mutex_);
      queue_.push_back({std::move(record), due, std::move(done)});
    }
    queue_filled_.notify_one();
  }

  Result<StreamVersion> version(const StreamKey& stream) const override {
    return guarded([&] { return head_of(database_.read(), stream).version; });
  }

  Result<std::vector<Record>> read(const StreamKey& stream, std::uint64_t after) const override {
    return guarded([&] {
      const Transaction txn = database_.read();
      const Head head = head_of(txn, stream);
      std::vector<Record> records(head.version.sequence -
                                  std::clamp(after, head.version.base, head.version.sequence));
      Position position = head.position;
      for (Record& slot : records | std::views::reverse) {
        StoredRecord stored = record_at(txn, position);
        slot = std::move(stored.record);
        position = stored.previous;
      }
      return records;
    });
  }

  Result<Page> follow(Position after, std::size_t max_bytes) const override {
    return guarded([&] {
      const Transaction txn = database_.read();
      Cursor cursor = txn.cursor(kRecords);
      Page page{.cursor = end_of(txn)};
      std::size_t bytes = 0;
      for (auto row = cursor.at_or_after(ordered(after + 1)); row; row = cursor.next()) {
        auto record = guarded([&] { return decode_record(*row).record; });
        record ? page.records.push_back(std::move(*record)) : spdlog::error("{}", record.error().message);
        bytes += row->value.size();
        if (bytes < max_bytes) continue;
        page.cursor = leading_number(row->key);
        break;
      }
      return page;
    });
  }

  Position end() const override { return std::max<Position>({thread_end_, memory_end_, cron_end_}); }
  Position end(StreamKind kind) const override { return this->*end_of_kind(kind); }

  Result<Position> end(const StreamKey& stream) const override {
    return guarded([&] {
      const Head head = head_of(database_.read(), stream);
      return head.version.sequence > 0 ? head.position : last_ending_.load();
    });
  }

  Result<std::vector<StreamKey>> due(Time from, Time until) const override {
    return guarded([&] {
      const Transaction txn = database_.read();
      Cursor cursor = txn.cursor(kDue);
      const std::string limit = ordered(until + Duration(1));
      std::vector<StreamKey> streams;
      for (auto row = cursor.at_or_after(ordered(from)); row && row->key < limit; row = cursor.next()) {
        streams.push_back(decode<StreamKey>(row->key.substr(limit.size())));
      }
      return streams;
    });
  }

  Result<> compact(const CompactionPlan& plan) override {
    const std::scoped_lock one_at_a_time(compaction_mutex_);
    auto compacted = guarded([&] { rewrite(plan); });
    if (!compacted) database_.discard_replacement();
    return compacted;
  }

  Result<Compacted> last_compaction() const override {
    return guarded([&] { return compaction_of(database_.read()); });
  }

  Result<Verification> verify(const std::stop_token& stop) const override {
    const std::scoped_lock no_compaction(compaction_mutex_);
    return guarded([&] { return check_log(database_, stop); });
  }

  Result<std::string> backup_piece(const std::string& cursor) const override {
    return guarded([&] { return piece_at(database_.read(), cursor); });
  }

  std::uint64_t stored_bytes() const override { return database_.file_bytes(); }

 private:
  static std::atomic<Position> LmdbJournal::* end_of_kind(StreamKind kind) {
    if (kind == StreamKind::thread) return &LmdbJournal::thread_end_;
    return kind == StreamKind::memory ? &LmdbJournal::memory_end_ : &LmdbJournal::cron_end_;
  }
  struct Append {
    Record record;
    std::optional<Time> due;
    Callback<> done;
    Result<> outcome;
  };

  /// Gives `take` what is to stay of each piece from `place` on, and returns the place at the log's end.
  CopyPlace sift_to_end(CopyPlace place, const CompactionPlan& plan,
                        const std::function<void(LogPiece&)>& take) const {
    LogSieve sieve(plan);
    do {
      throw_if_stopping(plan.stop);
      LogPiece piece = sieve.read_sifted(database_.read(), place);
      place = piece.next;
      take(piece);
    } while (!place.is_at_end);
    return place;
  }

  void rewrite(const CompactionPlan& plan) {
    const Compacted this_one{plan.followed, system_time()};
    const CopyPlace start = start_of_copy(database_.read());
    database_.check_room_for_copy([&] {
      std::uint64_t bytes = 0;
      sift_to_end(start, plan, [&](const LogPiece& piece) { bytes += piece.bytes(); });
      return bytes;
    });
    auto copy = database_.begin_replacement();
    const auto write = [&](LogPiece& piece) {
      piece.next.origin = this_one;
      write_piece(copy, piece);
    };
    const CopyPlace near_end = sift_to_end(start, plan, write);
    const auto old = database_.current();  // freeing a large file is slow, and must come after the lock
    const std::scoped_lock no_commits(commit_mutex_);
    sift_to_end(near_end, plan, write);
    database_.replace_with(std::move(copy));
  }

  /// The time between compactions counts from a new log's beginning.
  static Position open_end(Database& database) {
    Transaction txn = database.write();
    const Position end = end_of(txn);
    if (end > 0 || compaction_of(txn).at != Time()) return end;
    set_compaction(txn, {0, system_time()});
    txn.commit();
    return end;
  }

  void write_until(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "journal");
    std::vector<Append> batch;
    while (take_batch(batch, stop)) {
      const auto began = std::chrono::steady_clock::now();
      const Result<> committed = guarded([&] { commit(batch); });
      if (committed && on_commit_) on_commit_(batch.size(), began);
      if (!committed) spdlog::error("{}", committed.error().message);
      for (const Append& append : batch) append.done(committed ? append.outcome : committed);
      batch.clear();
    }
  }

  bool take_batch(std::vector<Append>& batch, const std::stop_token& stop) {
    std::unique_lock lock(queue_mutex_);
    queue_filled_.wait(lock, stop, [&] { return !queue_.empty(); });
    batch.swap(queue_);
    return !batch.empty();
  }

  /// The log stops short of the disk's end, because reading what it has taken needs the projections to
  /// grow.
  void check_room() const {
    if (std::filesystem::space(folder_).available < kDiskReserveBytes)
      throw StorageError(Code::storage_full, "the data folder's disk is full; free some space and try again");
  }

  void commit(std::vector<Append>& batch) {
    check_room();
    const std::scoped_lock lock(commit_mutex_);
    Transaction txn = database_.write();
    Position end = end_of(txn);
    for (Append& append : batch) {
      append.record.position = end + 1;
      if (add_record(txn, append.record, append.due)) {
        ++end;
      } else {
        append.outcome = fail(Code::version_conflict, "the stream has changed since it was read");
      }
    }
    txn.commit();
    for (const Append& append : batch) {
      if (append.outcome) this->*end_of_kind(append.record.stream.kind) = append.record.position;
      if (append.outcome && append.record.ends_stream) last_ending_ = append.record.position;
    }
  }

  const std::filesystem::path folder_;
  Database database_;
  const CommitListener on_commit_;
  std::atomic<Position> thread_end_;
  std::atomic<Position> memory_end_;
  std::atomic<Position> cron_end_;
  std::atomic<Position> last_ending_;  // of any stream, since one that has ended has no head
  mutable std::mutex compaction_mutex_;
  std::mutex commit_mutex_;
  std::mutex queue_mutex_;
  std::condition_variable_any queue_filled_;
  std::vector<Append> queue_;
  std::jthread writer_;
};

}  // namespace

Result<std::unique_ptr<Journal>> open_lmdb_journal(const DataFolder& folder, CommitListener on_commit) {
  return guarded([&]() -> std::unique_ptr<Journal> {
    const Sync sync = folder.is_ephemeral() ? Sync::never : Sync::each_commit;
    return std::make_unique<LmdbJournal>(DatabaseOptions{folder.file(kLogFile), log_tables::names(), sync},
                                         std::move(on_commit));
  });
}

}  // namespace respool
