#include "persistence/derived_store.h"

#include <future>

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
// Raise this whenever a row or a snapshot changes its layout. A file of another layout is made again.
constexpr std::uint64_t kDerivedLayout = 2;
constexpr std::string_view kLayoutRow = "layout";

void drop_ended_snapshots(Transaction& txn, std::span<const Record> records) {
  for (const Record& record : records) {
    if (record.ends_stream || record.version.is_rebase()) txn.erase(kSnapshots, encode(record.stream));
  }
}

}  // namespace

Result<std::unique_ptr<DerivedStore>> DerivedStore::open(const DataFolder& folder, Journal& journal,
                                                         std::vector<Projection> projections) {
  projections.push_back({"snapshots", drop_ended_snapshots});
  projections.push_back({"threads", project_threads});
  projections.push_back({"runs", project_runs});
  projections.push_back({"litter", note_litter});
  const Sync sync = folder.is_ephemeral() ? Sync::never : Sync::lagging;
  return guarded([&] {
    return std::make_unique<DerivedStore>(
        DatabaseOptions{folder.file(kDerivedFile), derived_tables::names(), sync}, journal,
        std::move(projections));
  });
}

DerivedStore::DerivedStore(DatabaseOptions options, Journal& journal, std::vector<Projection> projections)
    : journal_(journal),
      projections_(std::move(projections)),
      database_(std::move(options)),
      cursor_(starting_cursor()),
      worker_([this](const std::stop_token& stop) { work_until(stop); }) {}

/// The journal may still owe `when_current` a call.
DerivedStore::~DerivedStore() {
  const auto called = std::make_shared<std::promise<void>>();
  journal_.catch_up([called](const Result<>& /*caught_up*/) { called->set_value(); });
  called->get_future().wait();
}

Position DerivedStore::position_in(const Transaction& txn, std::string_view row) {
  const auto value = txn.get(kCursors, row);
  return value ? leading_number(*value) : 0;
}

Position DerivedStore::least_cursor(const Transaction& txn) const {
  Position least = UINT64_MAX;
  for (const Projection& projection : projections_)
    least = std::min(least, position_in(txn, projection.name));
  return least;
}

/// Also starts over if the file is ahead of the log, as it is when the log alone was put back from a copy.
Position DerivedStore::starting_cursor() {
  Transaction txn = database_.write();
  const auto is_ahead = [&](const Projection& projection) {
    return position_in(txn, projection.name) > journal_.end();
  };
  if (position_in(txn, kLayoutRow) == kDerivedLayout && std::ranges::none_of(projections_, is_ahead))
    return least_cursor(txn);
  for (Table table = 0; table < derived_tables::names().size(); ++table) txn.clear(table);
  txn.put(kCursors, kLayoutRow, ordered(kDerivedLayout));
  txn.commit();
  return 0;
}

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
  journal_.catch_up([this, kind, done = std::move(done)](const Result<>& caught_up) {
    !caught_up || cursor_ >= journal_.end(kind) ? done(caught_up) : after_next_round(done);
  });
}

void DerivedStore::after_next_round(Callback<> done) {
  {
    const std::scoped_lock lock(queue_mutex_);
    waiters_.push_back(std::move(done));
  }
  wanted_.notify_one();
}

Result<> DerivedStore::write(const std::function<void(Transaction&)>& change) {
  return guarded([&] {
    const std::scoped_lock no_compaction(outside_mutex_);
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
  for (const Position end = journal_.end(); cursor_ < end && !stop.stop_requested();)
    cursor_ = project_page(database_.current(), cursor_, UINT64_MAX);
}

Position DerivedStore::project_page(const std::shared_ptr<Environment>& file, Position after,
                                    Position until) const {
  const Journal::Page page = value_or_throw(journal_.follow(after, kPageBytes));
  const Position reached = std::min(page.cursor, until);
  const auto first_after = [&](Position position) {
    return std::ranges::upper_bound(page.records, std::min(position, reached), {}, &Record::position);
  };
  Transaction txn(file, Transaction::Mode::write);
  for (const Projection& projection : projections_) {
    const Position cursor = position_in(txn, projection.name);
    projection.project(txn, {first_after(cursor), first_after(reached)});
    txn.put(kCursors, projection.name, ordered(std::max(cursor, reached)));
  }
  txn.commit();
  return reached;
}

Position DerivedStore::project_until(const std::shared_ptr<Environment>& file, Position after, Position until,
                                     const std::stop_token& stop) const {
  for (; after < until; after = project_page(file, after, until)) throw_if_stopping(stop);
  return after;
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

}  // namespace respool
