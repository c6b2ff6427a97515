#include "persistence/backup.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "persistence/data_folder.h"
#include "persistence/log_copy.h"
#include "persistence/rows.h"

namespace respool {
namespace {

namespace fs = std::filesystem;

constexpr int kBackupAttempts = 5;  // each compaction meanwhile spoils one

bool has_damage(const std::vector<log_tables::CopiedRow>& rows) {
  return std::ranges::any_of(rows, [](const log_tables::CopiedRow& row) {
    return !row.value.empty() && !guarded([&] { (void)unseal(row.value); });
  });
}

/// A damaged log is copied all the same, since most of it is sound and may be all that there is.
BackupMade fill_with_log(const DataFolder& folder, const BackupSource& source) {
  Database log({folder.file(kLogFile), log_tables::names()});
  auto copy = log.begin_replacement();
  log_tables::LogPiece piece;
  bool is_damaged = false;
  for (std::string cursor; !piece.next.is_at_end; cursor = log_tables::cursor_for(piece.next)) {
    const std::string bytes = value_or_throw(source(cursor));
    piece = unseal(bytes).read<log_tables::LogPiece>();
    is_damaged = is_damaged || has_damage(piece.records) || has_damage(piece.heads);
    log_tables::write_piece(copy, piece);
  }
  if (is_damaged)
    spdlog::warn(
        "the log is damaged, and so is this copy; keep your earlier backups, and see `respool verify`");
  log.replace_with(std::move(copy));
  return {piece.next.after, log.file_bytes()};
}

/// The draft has no FORMAT file until it is whole, so what a crash leaves cannot be restored by mistake.
Result<BackupMade> write_draft(const fs::path& draft, const BackupSource& source) {
  RESPOOL_TRY(folder, DataFolder::open(draft));
  return guarded([&] {
    fs::rename(draft / "FORMAT", draft / "FORMAT.new");
    const BackupMade made = fill_with_log(*folder, source);
    fs::rename(draft / "FORMAT.new", draft / "FORMAT");
    return made;
  });
}

/// The folder itself may be a mount point, so it is the files that move. The log goes first, since a folder
/// with only FORMAT would pass for an empty one.
void move_out_of(const fs::path& draft) {
  for (const char* file : {kLogFile, "FORMAT"}) {
    fs::rename(draft / file, draft.parent_path() / file);
    sync_folder_of(draft);
  }
}

/// Returns whether it had to be made.
bool claim_empty(const fs::path& folder) {
  const bool is_new = fs::create_directories(folder);
  if (is_new) {
    fs::permissions(folder, fs::perms::owner_all);
    sync_folder_of(fs::canonical(folder));
  }
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename() == "lost+found") continue;
    throw StorageError(Code::already_exists,
                       fmt::format("{} is not empty; name a new folder, or an empty one", folder.string()));
  }
  return is_new;
}

}  // namespace

Result<BackupMade> write_backup(const fs::path& folder, const BackupSource& source) {
  RESPOOL_TRY(is_new, guarded([&] { return claim_empty(folder); }));
  const fs::path draft = folder / "unfinished";
  for (int attempt = 1;; ++attempt) {
    auto made = write_draft(draft, source).and_then([&](BackupMade whole) {
      return guarded([&] { move_out_of(draft); }).map([&] { return whole; });
    });
    std::error_code ignored;
    fs::remove_all(draft, ignored);
    if (!made && made.error().code == Code::version_conflict && attempt < kBackupAttempts) continue;
    if (!made && is_new) fs::remove(folder, ignored);
    return made;
  }
}

Result<BackupMade> copy_backup(const fs::path& from, const fs::path& folder) {
  std::error_code unreadable;
  if (!fs::exists(from / "FORMAT", unreadable) || !fs::exists(from / kLogFile, unreadable))
    return fail(Code::not_found, fmt::format("there is no finished backup at {}", from.string()));
  if (fs::is_empty(from / kLogFile, unreadable)) {
    return fail(Code::corrupt_data,
                fmt::format("{} is empty; restore another backup", (from / kLogFile).string()));
  }
  RESPOOL_CHECK(guarded([&] { check_format(from); }));
  // A backup has no lock, and may be on a disk that is read-only. A folder that has been served needs its
  // own.
  RESPOOL_TRY(lock, fs::exists(from / "LOCK", unreadable) ? DataFolder::open(from) : nullptr);
  (void)lock;
  RESPOOL_TRY(log, guarded([&] {
                return std::make_shared<Environment>(DatabaseOptions{
                    .path = from / kLogFile, .tables = log_tables::names(), .is_read_only = true});
              }));
  const Transaction txn(log, Transaction::Mode::read);
  return write_backup(folder, [&](const std::string& cursor) {
    return guarded([&] { return log_tables::piece_at(txn, cursor); });
  });
}

}  // namespace respool
