#include "persistence/postgres/shared_log.h"

#include <map>
#include <thread>

#include <fmt/format.h>

#include "events/limits.h"
#include "persistence/rows.h"

namespace respool::postgres {
namespace {

constexpr auto kPauseForFollowers = std::chrono::milliseconds(20);

std::uint64_t weight_of(const Record& record) { return 1 + record.events.size(); }

std::uint64_t weight_of(const std::vector<Entry>& entries) {
  std::uint64_t weight = 0;
  for (const Entry& entry : entries) weight += weight_of(entry.record);
  return weight;
}

void give_positions(Commit& commit) {
  for (Entry& entry : commit.entries) entry.record.position = commit.first + entry.offset;
}

/// From the columns first, last, node, tag and entries.
Commit commit_in(const Rows& rows, int row) try {
  Commit commit{rows.number(row, 0), rows.number(row, 1), rows.number(row, 2), rows.number(row, 3),
                unseal(rows.bytes(row, 4)).read<std::vector<Entry>>()};
  give_positions(commit);
  return commit;
} catch (const DecodeError& error) {
  throw StorageError(Code::corrupt_data, fmt::format("the row of respool.log that ends at {} is damaged: {}",
                                                     rows.number(row, 1), error.what()));
}

/// Walks a journal's records alongside the rows of the shared log.
class LocalRecords {
 public:
  explicit LocalRecords(const Journal& journal) : journal_(journal) {}

  /// Those that it has not given yet, up to `last`, by position.
  std::map<Position, Record> through(Position last) {
    while (read_through_ < last) {
      Journal::Page page = value_or_throw(journal_.follow(read_through_, kMebibyte));
      for (Record& record : page.records) ahead_[record.position] = std::move(record);
      read_through_ = page.cursor;
    }
    std::map<Position, Record> taken;
    while (!ahead_.empty() && ahead_.begin()->first <= last) taken.insert(ahead_.extract(ahead_.begin()));
    return taken;
  }

 private:
  const Journal& journal_;
  Position read_through_ = 0;
  std::map<Position, Record> ahead_;
};

void reduce_commit(Connection& connection, Position last, const std::map<Position, Record>& kept) {
  std::vector<Entry> entries = commit_ending_at(connection, last).value_or(Commit()).entries;
  std::erase_if(entries, [&](const Entry& entry) { return !kept.contains(entry.record.position); });
  for (Entry& entry : entries) entry.record = kept.at(entry.record.position);
  connection.query("UPDATE respool.log SET weight = $2, entries = $3 WHERE last = $1",
                   {last, weight_of(entries), seal(entries)});
}

void reduce_commits(Connection& connection, const Journal& compacted, Position through,
                    const std::stop_token& stop) {
  LocalRecords local(compacted);
  for (Position after = 0; after < through;) {
    throw_if_stopping(stop);
    const Rows rows = connection.query(
        "SELECT last, weight FROM respool.log WHERE last > $1 AND first <= $2 ORDER BY last LIMIT 1000",
        {after, through});
    if (rows.size() == 0) return;
    for (int row = 0; row < rows.size(); ++row) {
      after = rows.number(row, 0);
      const std::map<Position, Record> kept = local.through(after);
      std::uint64_t weight = 0;
      for (const auto& [position, record] : kept) weight += weight_of(record);
      if (weight < rows.number(row, 1)) reduce_commit(connection, after, kept);
    }
  }
}

}  // namespace

Commit append_commit(Connection& connection, const Tenancy& tenancy, Copied copied,
                     std::vector<Entry> entries) {
  Shards written;
  std::vector<std::uint64_t> shards;
  std::vector<std::uint64_t> epochs;
  for (Position offset = 0; Entry& entry : entries) {
    entry.offset = offset++;
    const Shard shard = shard_of(entry.record.stream);
    if (written[shard]) continue;
    written.set(shard);
    shards.push_back(shard);
    epochs.push_back(tenancy.epochs[shard]);
  }
  const std::uint64_t tag = random_number();
  const Position previous =
      connection
          .query("SELECT respool.append($1, $2::text::bigint[], $3::text::bigint[], $4, $5, $6, $7, $8, $9)",
                 {tenancy.node, array_of(shards), array_of(epochs), copied.last, copied.tag, entries.size(),
                  tag, weight_of(entries), seal(entries)})
          .number(0, 0);
  Commit commit{previous + 1, previous + entries.size(), tenancy.node, tag};
  commit.entries = std::move(entries);
  give_positions(commit);
  return commit;
}

/// One statement, so that all parts are of one moment.
Commits commits_after(Connection& connection, Position after) {
  const Rows rows = connection.query(R"(
      SELECT first, last, node, tag, entries, (SELECT max(last) FROM respool.log), compacted,
             (SELECT tag FROM respool.log WHERE last = $1)
      FROM respool.cluster LEFT JOIN (
        SELECT *, sum(weight) OVER (ORDER BY last) - weight AS weight_before
        FROM (SELECT * FROM respool.log WHERE last > $1 ORDER BY last LIMIT 1000) AS next
      ) AS page ON weight_before < 8388608
      ORDER BY last)",
                                     {after});
  Commits page{.end = rows.number(0, 5), .compacted = rows.number(0, 6), .tag_before = rows.number(0, 7)};
  for (int row = 0; row < rows.size() && rows.number(row, 1) > 0; ++row)
    page.commits.push_back(commit_in(rows, row));
  return page;
}

std::optional<Commit> commit_ending_at(Connection& connection, Position last) {
  const Rows rows =
      connection.query("SELECT first, last, node, tag, entries FROM respool.log WHERE last = $1", {last});
  return rows.size() == 0 ? std::nullopt : std::optional(commit_in(rows, 0));
}

void insert_commit(Connection& connection, const Commit& commit) {
  connection.query("INSERT INTO respool.log VALUES ($1, $2, $3, $4, $5, $6)",
                   {commit.last, commit.first, commit.node, random_number(), weight_of(commit.entries),
                    seal(commit.entries)});
}

void copy_compaction(Connection& connection, const Journal& compacted, Position through, NodeId self,
                     const std::stop_token& stop) {
  // Its row shows that PostgreSQL still has all that the node has copied.
  const std::string own_row =
      "SELECT FROM respool.nodes WHERE id = $1 AND (SELECT max(last) FROM respool.log) >= $2";
  if (connection.query(own_row, {self, through}).size() == 0)
    throw StorageError(Code::unavailable, "this node is not a member of the cluster just now");
  const std::string laggards = "SELECT FROM respool.nodes WHERE followed < $1 AND id <> $2";
  while (connection.query(laggards, {through, self}).size() > 0) {
    throw_if_stopping(stop);
    connection.run("NOTIFY respool");
    std::this_thread::sleep_for(kPauseForFollowers);
  }
  connection.run("BEGIN; SELECT pg_advisory_xact_lock(1919250543, 2)");
  const Position before = connection.query("SELECT compacted FROM respool.cluster").number(0, 0);
  if (before < through) {
    reduce_commits(connection, compacted, through, stop);
    // The last row stays, even if it is empty, so that its positions are not given out again.
    connection.query("DELETE FROM respool.log WHERE weight = 0 AND last < $1", {through});
    connection.query("UPDATE respool.cluster SET compacted = $1", {through});
  }
  connection.run("COMMIT");
}

}  // namespace respool::postgres
