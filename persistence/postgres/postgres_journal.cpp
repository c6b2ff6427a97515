#include "persistence/postgres/postgres_journal.h"

#include <map>

#include <spdlog/spdlog.h>

#include "persistence/log_tables.h"
#include "persistence/rows.h"

namespace respool::postgres {
namespace {

// Reads do not wait for this. It only keeps them from having much to fetch.
constexpr auto kFollowInterval = std::chrono::milliseconds(100);
constexpr auto kCommitSilence = std::chrono::seconds(10);
constexpr auto kCompactionSilence = std::chrono::minutes(10);
constexpr int kRecordsCheckedTogether = 10'000;  // in one transaction

void raise_to(std::atomic<Position>& position, Position least) {
  for (Position seen = position; seen < least && !position.compare_exchange_weak(seen, least);) {
  }
}

/// A record that is damaged in the cache would pass for one that was compacted away. Returns where to go on.
std::optional<Position> check_some_records(const Transaction& txn, Position after) {
  Cursor cursor = txn.cursor(log_tables::kRecords);
  auto row = cursor.at_or_after(ordered(after + 1));
  for (int left = kRecordsCheckedTogether; row && left > 0; row = cursor.next(), --left) {
    if (!guarded([&] { unseal(row->value); }))
      throw StorageError(Code::corrupt_data,
                         "this node's cache is damaged; stop the node and empty its data folder");
    after = leading_number(row->key);
  }
  return row ? std::optional(after) : std::nullopt;
}

}  // namespace

Result<std::unique_ptr<PostgresJournal>> PostgresJournal::open(const std::string& address,
                                                               const DataFolder& folder,
                                                               CommitListener on_commit) {
  return guarded([&] {
    Connection connection(address, {kCommitSilence});
    const ClusterIdentity cluster = open_schema(connection);
    auto cache = std::make_unique<CacheFolder>(folder, cluster.id);
    while (true) {
      std::unique_ptr<PostgresJournal> journal(
          new PostgresJournal(address, folder, cluster.link_key, on_commit));
      const Result<> caught_up = guarded([&] {
        journal->connect();
        journal->fetch();
      });
      if (caught_up) {
        journal->cache_ = std::move(cache);
        journal->worker_ =
            std::jthread([&self = *journal](const std::stop_token& stop) { self.work_until(stop); });
        return journal;
      }
      if (!journal->is_outdated()) throw StorageError(caught_up.error().code, caught_up.error().message);
      spdlog::warn("{}; it is made again", caught_up.error().message);
      journal.reset();
      cache->empty();
    }
  });
}

PostgresJournal::PostgresJournal(std::string address, const DataFolder& folder, std::string link_key,
                                 CommitListener on_commit)
    : LogFile(folder.file(kLogFile), folder.is_ephemeral() ? Sync::never : Sync::left_to_os),
      address_(std::move(address)),
      link_key_(std::move(link_key)),
      on_commit_(std::move(on_commit)) {}

void PostgresJournal::catch_up(const Callback<>& done) {
  {
    const std::scoped_lock lock(waiters_mutex_);
    waiters_.push_back(done);
  }
  wake();
}

void PostgresJournal::work_until(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "journal");
  for (bool is_last = false; !is_last;) {
    is_last = stop.stop_requested();
    std::vector<Append> batch = take_appends(stop, kFollowInterval);
    std::unique_lock lock(waiters_mutex_);
    const std::vector<Callback<>> waiters = std::exchange(waiters_, {});
    lock.unlock();
    take_round(std::move(batch), waiters);
  }
}

/// A commit catches up too, since it learns what it follows.
void PostgresJournal::take_round(std::vector<Append> batch, const std::vector<Callback<>>& waiters) {
  const auto tenancy = leases_.tenancy();
  working_as_ = tenancy->node;
  const Result<> outcome = guarded([&] {
    std::vector<Entry> entries = admit(batch, *tenancy);
    if (working_as_ == 0 && waiters.empty()) return;
    if (!connection_) connect();
    entries.empty() ? fetch() : commit(*tenancy, std::move(entries));
  });
  if (!outcome) {
    if (working_as_ != 0) spdlog::error("cannot use the cluster's log: {}", outcome.error().message);
    connection_.reset();
    leases_.give_up(working_as_);
  }
  for (const Append& append : batch) append.done(append.outcome ? outcome : append.outcome);
  for (const Callback<>& waiter : waiters) waiter(outcome);
}

/// The owner of a shard has all of its records, so it need not ask PostgreSQL where a stream stands.
std::vector<Entry> PostgresJournal::admit(std::vector<Append>& batch, const Tenancy& tenancy) const {
  if (batch.empty()) return {};
  const Result<> has_room = guarded([this] { check_room(); });
  const Transaction txn = view();
  std::map<StreamKey, StreamVersion> heads;
  std::vector<Entry> entries;
  for (Append& append : batch) {
    Record& record = append.record;
    const auto [head, is_first] = heads.try_emplace(record.stream);
    if (is_first) head->second = log_tables::head_of(txn, record.stream).version;
    if (!has_room) {
      append.outcome = has_room;
    } else if (tenancy.epochs[shard_of(record.stream)] == 0) {
      append.outcome = fail(Code::unavailable, "this node has lost the stream to another; try again");
    } else if (!log_tables::follows(record.version, head->second)) {
      append.outcome = fail(stream_has_changed());
    } else {
      head->second = record.ends_stream ? StreamVersion() : record.version;
      entries.push_back({.record = std::move(record), .due = append.due});
    }
  }
  return entries;
}

void PostgresJournal::connect() {
  const auto is_wanted = [this] { return working_as_ == 0 || leases_.node() == working_as_; };
  connection_.emplace(address_, Connection::Patience{kCommitSilence, is_wanted});
  if (last_tag_ != 0 || end() == 0) return;
  const std::optional<Commit> shared = commit_ending_at(*connection_, end());
  if (shared && ends_as(*shared)) last_tag_ = shared->tag;
}

/// For a file that has just been opened, since the tag of its last commit is not in it.
bool PostgresJournal::ends_as(const Commit& shared) const {
  const Transaction txn = view();
  if (shared.entries.empty() || log_tables::compaction_of(txn).through >= shared.first) return true;
  const Record& theirs = shared.entries.back().record;
  const Record ours = log_tables::record_at(txn, theirs.position).record;
  return ours.stream == theirs.stream && ours.version == theirs.version && ours.time == theirs.time;
}

void PostgresJournal::throw_outdated(const char* reason) {
  is_outdated_ = true;
  throw StorageError(Code::unavailable, reason);
}

void PostgresJournal::commit(const Tenancy& tenancy, std::vector<Entry> entries) {
  const auto began = std::chrono::steady_clock::now();
  const Commit made = append_commit(*connection_, tenancy, {end(), last_tag_}, std::move(entries));
  made.first == end() + 1 ? keep({&made, 1}) : fetch();
  if (on_commit_) on_commit_(made.entries.size(), began);
}

void PostgresJournal::fetch() {
  std::optional<Position> goal;
  while (!goal || end() < *goal) {
    const Commits page = commits_after(*connection_, end());
    // What ended a stream or erased an item may be gone, and what it ended would stay here for ever.
    if (page.compacted > shared_compacted_ && page.compacted > end() && end() > 0)
      throw_outdated("the cluster's log was compacted while this node's cache was behind");
    // As after a restore, or a failover to a replica that was behind.
    if (end() > 0 && (last_tag_ == 0 || page.tag_before != last_tag_))
      throw_outdated("PostgreSQL has lost commits that this node's cache holds");
    raise_to(shared_compacted_, page.compacted);
    if (end() == 0 && page.compacted > 0)  // a new copy has nothing that needs removing either
      write([&](Transaction& txn) { log_tables::set_compaction(txn, {page.compacted, system_time()}); });
    goal = goal.value_or(page.end);
    keep(page.commits);
  }
}

void PostgresJournal::keep(std::span<const Commit> commits) {
  if (commits.empty()) return;
  write([&](Transaction& txn) {
    for (const Commit& commit : commits) {
      for (const Entry& entry : commit.entries)
        log_tables::put_record(txn, entry.record, entry.due, log_tables::head_of(txn, entry.record.stream));
    }
    if (log_tables::end_of(txn) < commits.back().last) log_tables::set_end(txn, commits.back().last);
  });
  for (const Commit& commit : commits) {
    for (const Entry& entry : commit.entries) {
      if (entry.record.stream.space.starts_with(kServerSpaceMark))
        end_of_server_items_ = entry.record.position;
      publish(entry.record);
    }
  }
  skip_to(commits.back().last);
  last_tag_ = commits.back().tag;
}

Result<> PostgresJournal::compact(const CompactionPlan& plan) {
  RESPOOL_CHECK(LogFile::compact(plan));
  if (shared_compacted_ >= plan.followed) return {};
  return guarded([&] {
    for (std::optional<Position> after = 0; after;) after = check_some_records(view(), *after);
    Connection connection(address_, {kCompactionSilence, [&] { return !plan.stop.stop_requested(); }});
    copy_compaction(connection, *this, plan.followed, leases_.node(), plan.stop);
    raise_to(shared_compacted_, plan.followed);
  });
}

/// One that has reached only the local file is still due.
Result<Compacted> PostgresJournal::last_compaction() const {
  RESPOOL_TRY(local, LogFile::last_compaction());
  return local.through <= shared_compacted_ ? local : Compacted{shared_compacted_};
}

}  // namespace respool::postgres
