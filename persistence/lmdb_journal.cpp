#include "persistence/lmdb_journal.h"

#include <thread>

#include <spdlog/spdlog.h>

#include "persistence/log_tables.h"

namespace respool {
namespace {

void check_holds_own_log(const DataFolder& folder) {
  if (!folder.note(kClusterFile).empty()) {
    throw StorageError(Code::invalid_argument,
                       "the data folder is a cluster node's cache, which only `serve --cluster` may open; "
                       "other commands can reach the cluster with --url");
  }
  // The derived file is made after the log. A new log in the old one's place would pass every check.
  const std::filesystem::path log = folder.file(kLogFile);
  if (exists(folder.file(kDerivedFile)) && (!exists(log) || is_empty(log))) {
    throw StorageError(Code::corrupt_data, log.string() +
                                               " is missing or empty; restore a backup, or name "
                                               "an empty folder to start afresh");
  }
}

class LmdbJournal final : public LogFile {
 public:
  LmdbJournal(const DataFolder& folder, CommitListener on_commit)
      : LogFile(folder.file(kLogFile), folder.is_ephemeral() ? Sync::never : Sync::each_commit),
        on_commit_(std::move(on_commit)),
        writer_([this](const std::stop_token& stop) { write_until(stop); }) {}

 private:
  void write_until(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "journal");
    for (bool is_last = false; !is_last;) {
      is_last = stop.stop_requested();
      std::vector<Append> batch = take_appends(stop, std::chrono::hours(1));
      if (batch.empty()) continue;
      const auto began = std::chrono::steady_clock::now();
      const Result<> committed = guarded([&] { commit(batch); });
      if (committed && on_commit_) on_commit_(batch.size(), began);
      if (!committed) spdlog::error("{}", committed.error().message);
      for (const Append& append : batch) append.done(committed ? append.outcome : committed);
    }
  }

  void commit(std::vector<Append>& batch) {
    check_room();
    write([&](Transaction& txn) {
      Position end = log_tables::end_of(txn);
      for (Append& append : batch) {
        append.record.position = end + 1;
        if (log_tables::add_record(txn, append.record, append.due)) {
          ++end;
        } else {
          append.outcome = fail(stream_has_changed());
        }
      }
    });
    for (const Append& append : batch) {
      if (append.outcome) publish(append.record);
    }
  }

  const CommitListener on_commit_;
  std::jthread writer_;
};

}  // namespace

Result<std::unique_ptr<Journal>> open_lmdb_journal(const DataFolder& folder, CommitListener on_commit) {
  return guarded([&]() -> std::unique_ptr<Journal> {
    check_holds_own_log(folder);
    return std::make_unique<LmdbJournal>(folder, std::move(on_commit));
  });
}

}  // namespace respool
