#pragma once

#include <thread>

#include "persistence/log_file.h"
#include "persistence/postgres/cache_folder.h"
#include "persistence/postgres/shared_log.h"

namespace respool::postgres {

/// The journal of a cluster. PostgreSQL holds the log and orders all nodes' commits. One thread sends
/// whatever queued during its last commit, and copies every node's records to the local file, in that order
/// and at the same positions. An append fails with `unavailable` unless `leases` has its shard in use.
class PostgresJournal final : public LogFile {
 public:
  /// Returns once the local file has caught up. One that cannot is emptied first.
  static Result<std::unique_ptr<PostgresJournal>> open(const std::string& address, const DataFolder& folder,
                                                       CommitListener on_commit = {});

  bool is_shared() const override { return true; }
  void catch_up(const Callback<>& done) override;
  /// Compacts the local file, and then PostgreSQL's rows to match.
  Result<> compact(const CompactionPlan& plan) override;
  Result<Compacted> last_compaction() const override;

  Leases& leases() { return leases_; }
  const std::string& link_key() const { return link_key_; }
  /// A position at or after the last record of the server's own items.
  Position end_of_server_items() const { return end_of_server_items_; }
  /// Whether the log has changed behind the local file, which can then only be made again by opening it.
  bool is_outdated() const { return is_outdated_; }

 private:
  PostgresJournal(std::string address, const DataFolder& folder, std::string link_key,
                  CommitListener on_commit);

  void work_until(const std::stop_token& stop);
  void take_round(std::vector<Append> batch, const std::vector<Callback<>>& waiters);
  /// Those that may be stored. The others get their outcome.
  std::vector<Entry> admit(std::vector<Append>& batch, const Tenancy& tenancy) const;
  void connect();
  bool ends_as(const Commit& shared) const;
  [[noreturn]] void throw_outdated(const char* reason);
  void commit(const Tenancy& tenancy, std::vector<Entry> entries);
  void fetch();
  void keep(std::span<const Commit> commits);

  const std::string address_;
  const std::string link_key_;
  const CommitListener on_commit_;
  std::unique_ptr<CacheFolder> cache_;
  Leases leases_{address_};
  std::optional<Connection> connection_;
  NodeId working_as_ = 0;
  std::uint64_t last_tag_ = 0;
  std::atomic<Position> shared_compacted_ = 0;  // as far as the local file has allowed for
  std::atomic<Position> end_of_server_items_ = end();
  std::atomic<bool> is_outdated_ = false;
  std::mutex waiters_mutex_;
  std::vector<Callback<>> waiters_;
  std::jthread worker_;
};

}  // namespace respool::postgres
