#include "persistence/backup.h"

#include <fmt/format.h>

#include "cli/replay/recordings.h"
#include "cli/target.h"
#include "cli/terminal.h"
#include "cli/upkeep/arguments.h"

namespace respool::cli {

Result<> backup(const BackupArguments& arguments) {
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
  const std::filesystem::path folder = arguments.client.data.value_or(kDefaultDataFolder);
  RESPOOL_CHECK(copy_backup(arguments.folder, folder));
  if (!arguments.client.json)
    print(fmt::format("Restored {} to {}.\n", arguments.folder.string(), folder.string()));
  return verify({arguments.client});
}

}  // namespace respool::cli
