#include "persistence/postgres/import.h"

#include <fmt/format.h>

#include "events/limits.h"
#include "persistence/data_folder.h"
#include "persistence/log_tables.h"
#include "persistence/postgres/shared_log.h"

namespace respool::postgres {
namespace {

void claim_unused(Connection& connection) {
  connection.run("BEGIN; SELECT respool.take_turn(); LOCK respool.nodes");
  if (connection.query("SELECT FROM respool.log LIMIT 1").size() > 0)
    throw StorageError(Code::already_exists, "the cluster has data already; import into a new database");
  if (connection.query("SELECT FROM respool.nodes WHERE expires_at > now()").size() > 0)
    throw StorageError(Code::unavailable,
                       "the cluster has a running node; stop it, and start it after the import");
}

std::uint64_t insert_records(Connection& connection, const Transaction& txn) {
  std::uint64_t count = 0;
  std::size_t bytes = 0;
  Commit commit{.first = 1};
  txn.for_each(log_tables::kRecords, {}, [&](Row row) {
    Record record = log_tables::decode_record(row).record;
    const log_tables::Head head = log_tables::head_of(txn, record.stream);
    const auto due = head.position == record.position ? head.due : std::nullopt;
    commit.last = record.position;
    commit.entries.push_back({commit.last - commit.first, std::move(record), due});
    ++count;
    bytes += row.value.size();
    if (bytes < kMebibyte) return;
    insert_commit(connection, commit);
    commit = {.first = commit.last + 1};
    bytes = 0;
  });
  commit.last = log_tables::end_of(txn);
  if (commit.last >= commit.first) insert_commit(connection, commit);
  return count;
}

}  // namespace

Result<std::uint64_t> import_folder(const std::filesystem::path& folder, const std::string& address) {
  std::error_code unreadable;
  if (!std::filesystem::exists(folder / kLogFile, unreadable))
    return fail(Code::not_found, fmt::format("there is no data folder at {}", folder.string()));
  RESPOOL_TRY(locked, DataFolder::open(folder));
  if (!locked->note(kClusterFile).empty())
    return fail(Code::invalid_argument, "the folder is a node's cache, which may be behind; import a backup");
  return guarded([&] {
    const Database log({.path = locked->file(kLogFile), .tables = log_tables::names(), .is_read_only = true});
    Connection connection(address, {std::chrono::minutes(10)});
    open_schema(connection);
    claim_unused(connection);
    const std::uint64_t count = insert_records(connection, log.read());
    connection.run("COMMIT");
    return count;
  });
}

}  // namespace respool::postgres
