#include "persistence/backup.h"

#include <fmt/format.h>

#include "cli/replay/recordings.h"
#include "cli/target.h"
#include "cli/terminal.h"
#include "cli/upkeep/arguments.h"
#include "persistence/verification.h"

namespace respool::cli {
namespace {

/// There a backup would be lost with the data, and would keep what an erasure says has left the folder.
Result<> check_outside_data(const std::filesystem::path& backup) {
  namespace fs = std::filesystem;
  std::error_code unreadable;
  for (fs::path folder = fs::weakly_canonical(fs::absolute(backup, unreadable), unreadable);
       folder.has_relative_path();) {
    folder = folder.parent_path();
    if (!fs::exists(folder / "FORMAT", unreadable) || !fs::exists(folder / kLogFile, unreadable)) continue;
    return fail(Code::invalid_argument,
                fmt::format("{} is inside the data folder {}; name a folder outside it", backup.string(),
                            folder.string()));
  }
  return {};
}

}  // namespace

Result<> backup(const BackupArguments& arguments) {
  RESPOOL_CHECK(check_outside_data(arguments.folder));
  RESPOOL_TRY(target, Target::inspect(arguments.client));
  RESPOOL_TRY(made, write_backup(arguments.folder, [&](const std::string& cursor) {
                return body_of(target.client().call({"GET", "/respool/backup?cursor=" + cursor}));
              }));
  if (arguments.client.json) {
    print_json({{"folder", arguments.folder.string()}, {"position", made.position}, {"bytes", made.bytes}});
  } else {
    print(fmt::format("Backed up the log as far as position {} to {}, in {} bytes.\n", made.position,
                      arguments.folder.string(), made.bytes));
  }
  return {};
}

/// The check also makes the derived file, so that the server is ready at once.
Result<> restore(const BackupArguments& arguments) {
  RESPOOL_TRY(folder, data_folder(arguments.client.data));
  RESPOOL_CHECK(copy_backup(arguments.folder, folder));
  if (!arguments.client.json)
    print(fmt::format("Restored {} to {}.\n", arguments.folder.string(), folder.string()));
  note(
      "Keys that were revoked, and users and threads that were erased, after this backup was taken are back. "
      "Revoke and erase them again before you serve it.");
  Result<> checked = verify({arguments.client});
  if (checked || checked.error().code != Code::corrupt_data) return checked;
  return fail(
      Code::corrupt_data,
      fmt::format("the backup {} is damaged; the streams that are not named above work in {}, and for "
                  "the rest you need another backup",
                  arguments.folder.string(), folder.string()));
}

}  // namespace respool::cli
