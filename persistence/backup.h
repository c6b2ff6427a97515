#pragma once

#include <filesystem>
#include <functional>

#include "events/stream.h"

namespace respool {

/// Gives what Journal::backup_piece gives, from wherever the journal is.
using BackupSource = std::function<Result<std::string>(const std::string& cursor)>;

struct BackupMade {
  Position position = 0;  // it holds the log up to here
  std::uint64_t bytes = 0;
};

/// Makes `folder`, which must be missing or empty, a data folder that holds the log as of one commit, no
/// earlier than this call. It is synced, and appears whole or not at all. Blocks.
Result<BackupMade> write_backup(const std::filesystem::path& folder, const BackupSource& source);

/// The same, from a backup or a data folder that no process is using. Its log is left as it is.
Result<BackupMade> copy_backup(const std::filesystem::path& from, const std::filesystem::path& folder);

}  // namespace respool
