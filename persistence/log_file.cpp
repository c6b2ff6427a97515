#include "persistence/log_file.h"

#include <algorithm>
#include <ranges>

#include <spdlog/spdlog.h>

#include "events/limits.h"
#include "persistence/log_check.h"
#include "persistence/log_copy.h"
#include "persistence/rows.h"

namespace respool {
namespace {

using namespace log_tables;

/// The time between compactions counts from a new log's beginning.
Position open_end(Database& database) {
  Transaction txn = database.write();
  const Position end = end_of(txn);
  if (end > 0 || compaction_of(txn).at != Time()) return end;
  set_compaction(txn, {0, system_time()});
  txn.commit();
  return end;
}

/// Gives `take` what is to stay of each piece from `place` on, and returns the place at the log's end.
CopyPlace sift_to_end(const Database& database, CopyPlace place, const CompactionPlan& plan,
                      const std::function<void(LogPiece&)>& take) {
  LogSieve sieve(plan);
  do {
    throw_if_stopping(plan.stop);
    LogPiece piece = sieve.read_sifted(database.read(), place);
    place = piece.next;
    take(piece);
  } while (!place.is_at_end);
  return place;
}

}  // namespace

LogFile::LogFile(std::filesystem::path file, Sync sync)
    : folder_(file.parent_path()),
      database_({std::move(file), log_tables::names(), sync}),
      thread_end_(open_end(database_)),
      memory_end_(thread_end_.load()),
      cron_end_(thread_end_.load()),
      last_ending_(thread_end_.load()) {}

void LogFile::append(Record record, std::optional<Time> due, Callback<> done) {
  {
    const std::scoped_lock lock(queue_mutex_);
    queue_.push_back({std::move(record), due, std::move(done)});
  }
  queue_filled_.notify_one();
}

void LogFile::wake() {
  {
    const std::scoped_lock lock(queue_mutex_);
    is_woken_ = true;
  }
  queue_filled_.notify_one();
}

std::vector<LogFile::Append> LogFile::take_appends(const std::stop_token& stop,
                                                   std::chrono::milliseconds patience) {
  std::unique_lock lock(queue_mutex_);
  queue_filled_.wait_for(lock, stop, patience, [&] { return is_woken_ || !queue_.empty(); });
  is_woken_ = false;
  return std::exchange(queue_, {});
}

void LogFile::check_room() const {
  if (std::filesystem::space(folder_).available < kDiskReserveBytes)
    throw StorageError(Code::storage_full, "the data folder's disk is full; free some space and try again");
}

void LogFile::write(const std::function<void(Transaction&)>& change) {
  const std::scoped_lock lock(commit_mutex_);
  Transaction txn = database_.write();
  change(txn);
  txn.commit();
}

void LogFile::publish(const Record& record) {
  this->*end_of_kind(record.stream.kind) = record.position;
  if (record.ends_stream) last_ending_ = record.position;
}

void LogFile::skip_to(Position position) {
  if (end() < position) cron_end_ = position;
}

std::atomic<Position> LogFile::* LogFile::end_of_kind(StreamKind kind) {
  if (kind == StreamKind::thread) return &LogFile::thread_end_;
  return kind == StreamKind::memory ? &LogFile::memory_end_ : &LogFile::cron_end_;
}

Result<StreamVersion> LogFile::version(const StreamKey& stream) const {
  return guarded([&] { return head_of(database_.read(), stream).version; });
}

Result<std::vector<Record>> LogFile::read(const StreamKey& stream, std::uint64_t after) const {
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

Result<Journal::Page> LogFile::follow(Position after, std::size_t max_bytes) const {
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

Result<Position> LogFile::end(const StreamKey& stream) const {
  return guarded([&] {
    const Head head = head_of(database_.read(), stream);
    return head.version.sequence > 0 ? head.position : last_ending_.load();
  });
}

Result<std::vector<StreamKey>> LogFile::due(Time from, Time until) const {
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

Result<> LogFile::compact(const CompactionPlan& plan) {
  const std::scoped_lock one_at_a_time(compaction_mutex_);
  auto compacted = guarded([&] { rewrite(plan); });
  if (!compacted) database_.discard_replacement();
  return compacted;
}

void LogFile::rewrite(const CompactionPlan& plan) {
  const Compacted this_one{plan.followed, system_time()};
  const CopyPlace start = start_of_copy(database_.read());
  database_.check_room_for_copy([&] {
    std::uint64_t bytes = 0;
    sift_to_end(database_, start, plan, [&](const LogPiece& piece) { bytes += piece.bytes(); });
    return bytes;
  });
  auto copy = database_.begin_replacement();
  const auto copy_piece = [&](LogPiece& piece) {
    piece.next.origin = this_one;
    write_piece(copy, piece);
  };
  const CopyPlace near_end = sift_to_end(database_, start, plan, copy_piece);
  const auto old = database_.current();  // freeing a large file is slow, and must come after the lock
  const std::scoped_lock no_commits(commit_mutex_);
  sift_to_end(database_, near_end, plan, copy_piece);
  database_.replace_with(std::move(copy));
}

Result<Compacted> LogFile::last_compaction() const {
  return guarded([&] { return compaction_of(database_.read()); });
}

Result<Verification> LogFile::verify(const std::stop_token& stop) const {
  const std::scoped_lock no_compaction(compaction_mutex_);
  return guarded([&] { return check_log(database_, stop); });
}

Result<std::string> LogFile::backup_piece(const std::string& cursor) const {
  return guarded([&] { return piece_at(database_.read(), cursor); });
}

}  // namespace respool
