#include "persistence/derived_store.h"

#include <spdlog/spdlog.h>

#include "events/limits.h"
#include "persistence/rows.h"
#include "persistence/run_index.h"
#include "persistence/thread_index.h"

namespace respool {
namespace {

using namespace derived_tables;

// Waiting lets a thread's turns share one update of its rows. A query does not wait for it.
constexpr auto kBatchInterval = std::chrono::milliseconds(200);
constexpr std::size_t kPageBytes = 8 * kMebibyte;

void drop_ended_snapshots(Transaction& txn, std::span<const Record> records) {
  for (const Record& record : records) {
    if (record.ends_stream || record.version.is_rebase()) txn.erase(kSnapshots, encode(record.stream));
  }
}

Position cursor_of(const Transaction& txn, const Projection& projection) {
  const auto row = txn.get(kCursors, projection.name);
  return row ? leading_number(*row) : 0;
}

/// Starts over if the file is ahead of the log, as it is when the log alone was restored from a backup.
Position starting_cursor(Database& database, const std::vector<Projection>& projections, Position log_end) {
  Transaction txn = database.write();
  const auto cursor = [&](const Projection& projection) { return cursor_of(txn, projection); };
  const auto [least, most] = std::ranges::minmax(projections, {}, cursor);
  if (cursor(most) <= log_end) return cursor(least);
  for (Table table = 0; table < derived_tables::names().size(); ++table) txn.clear(table);
  txn.commit();
  return 0;
}

}  // namespace

Result<std::unique_ptr<DerivedStore>> DerivedStore::open(const DataFolder& folder, Journal& journal,
                                                         std::vector<Projection> projections) {
  projections.push_back({"snapshots", drop_ended_snapshots});
  projections.push_back({"threads", project_threads});
  projections.push_back({"runs", project_runs});
  const Sync sync = folder.is_ephemeral() ? Sync::never : Sync::lagging;
  return guarded([&] {
    return std::make_unique<DerivedStore>(
        DatabaseOptions{folder.file("derived.mdb"), derived_tables::names(), sync}, journal,
        std::move(projections));
  });
}

DerivedStore::DerivedStore(DatabaseOptions options, Journal& journal, std::vector<Projection> projections)
    : journal_(journal),
      projections_(std::move(projections)),
      database_(std::move(options)),
      cursor_(starting_cursor(database_, projections_, journal.end())),
      worker_([this](const std::stop_token& stop) { work_until(stop); }) {}

void DerivedStore::save_snapshot(const StreamKey& stream, Snapshot snapshot) {
  const std::scoped_lock lock(queue_mutex_);
  snapshots_[stream] = std::move(snapshot);
}

std::optional<Snapshot> DerivedStore::snapshot(const StreamKey& stream) const {
  const auto found = guarded([&]() -> std::optional<Snapshot> {
    const Transaction txn = database_.read();
    const auto row = txn.get(kSnapshots, encode(stream));
    return row ? std::optional(unseal(*row).read<Snapshot>()) : std::nullopt;
  });
  return found.value_or(std::nullopt);
}

void DerivedStore::when_current(StreamKind kind, Callback<> done) {
  if (is_current(kind)) return done({});
  {
    const std::scoped_lock lock(queue_mutex_);
    waiters_.push_back(std::move(done));
  }
  wanted_.notify_one();
}

Result<> DerivedStore::write(const std::function<void(Transaction&)>& change) {
  return guarded([&] {
    const std::scoped_lock lock(write_mutex_);
    Transaction txn = database_.write();
    change(txn);
    txn.commit();
  });
}

std::uint64_t DerivedStore::lag() const {
  const Position end = journal_.end();
  return end - std::min<Position>(end, cursor_);
}

void DerivedStore::work_until(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "projections");
  for (bool last_round = false; !last_round;) {
    std::unique_lock queue(queue_mutex_);
    wanted_.wait_for(queue, stop, kBatchInterval, [&] { return !waiters_.empty(); });
    last_round = stop.stop_requested();
    const auto snapshots = std::exchange(snapshots_, {});
    const auto waiters = std::exchange(waiters_, {});
    queue.unlock();

    Result<> outcome = guarded([&] {
      const std::scoped_lock lock(write_mutex_);
      catch_up(stop);
      write_snapshots(snapshots);
    });
    if (!outcome) spdlog::error("cannot update the search index: {}", outcome.error().message);
    if (stop.stop_requested()) outcome = fail(Code::unavailable, "the server is stopping");
    for (const auto& waiter : waiters) waiter(outcome);
  }
}

void DerivedStore::catch_up(const std::stop_token& stop) {
  for (const Position end = journal_.end(); cursor_ < end && !stop.stop_requested();) project_page();
}

void DerivedStore::project_page() {
  const auto page = journal_.follow(cursor_, kPageBytes);
  if (!page) throw StorageError(page.error().code, page.error().message);
  Transaction txn = database_.write();
  for (const Projection& projection : projections_) {
    const Position cursor = cursor_of(txn, projection);
    const auto unseen = std::ranges::upper_bound(page->records, cursor, {}, &Record::position);
    projection.project(txn, {unseen, page->records.end()});
    txn.put(kCursors, projection.name, ordered(std::max(cursor, page->cursor)));
  }
  txn.commit();
  cursor_ = page->cursor;
}

void DerivedStore::write_snapshots(const std::map<StreamKey, Snapshot>& snapshots) {
  if (snapshots.empty()) return;
  Transaction txn = database_.write();
  for (const auto& [stream, snapshot] : snapshots) {
    // The end or rebase of the stream may be projected already, and nothing would remove this again.
    const auto live = journal_.version(stream);
    if (live && live->incarnation == snapshot.version.incarnation && live->base == snapshot.version.base)
      txn.put(kSnapshots, encode(stream), seal(snapshot));
  }
  txn.commit();
}

Result<> DerivedStore::compact() {
  const Result<> rewritten = guarded([&] {
    const std::scoped_lock lock(write_mutex_);
    catch_up({});
    auto replacement = database_.begin_replacement();
    for (Table table = 0; table < derived_tables::names().size(); ++table)
      copy_rows(database_.read(), replacement, table);
    // The copy's last commit may be undone by a power cut, so it must be one that holds no rows.
    Transaction last(replacement, Transaction::Mode::write);
    last.put(kCursors, "compacted", ordered(cursor_));
    last.commit();
    database_.replace_with(std::move(replacement));
  });
  if (!rewritten) database_.discard_replacement();
  return rewritten ? journal_.compact(cursor_) : rewritten;
}

}  // namespace respool
