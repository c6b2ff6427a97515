// The options of the subcommands that look after a data folder.

#include "cli/options/options.h"
#include "cli/options/subcommands.h"
#include "cli/upkeep/arguments.h"

namespace respool::cli {
namespace {

void describe_compact(CLI::App& app, ClientArguments& arguments) {
  app.description("Rewrite the data files without what has been deleted or has expired");
  add_client(app, arguments);
  app.footer("Example:\n  respool compact --url http://127.0.0.1:8123");
}

void describe_verify(CLI::App& app, VerifyArguments& arguments) {
  app.description("Check the log, and all that is derived from it");
  add_client(app, arguments.client);
  app.add_flag("--repair", arguments.repair, "Mend the derived rows that disagree with the log");
  app.footer("Example:\n  respool verify --url http://127.0.0.1:8123");
}

void describe_backup(CLI::App& app, BackupArguments& arguments) {
  app.description("Copy the log to a new folder, also while it is being served");
  add_path(app, "folder", arguments.folder, "Where to put it; new or empty")->required();
  add_client(app, arguments.client);
  app.footer("Example:\n  respool backup /backups/monday --url http://127.0.0.1:8123");
}

void describe_restore(CLI::App& app, BackupArguments& arguments) {
  app.description("Make a data folder from a backup, and check it");
  add_path(app, "backup", arguments.folder, "The folder that `respool backup` wrote")->required();
  add_path(app, "--data", arguments.client.data,
           "The data folder to make; new or empty (default: as for serve)");
  app.add_flag("--json", arguments.client.json, "Print JSON");
  app.footer("Example:\n  respool restore /backups/monday --data /var/lib/respool");
}

void describe_erase(CLI::App& app, EraseArguments& arguments) {
  app.description("Remove a user or a thread from the data folder, for good");
  auto* whose = app.add_option_group("What to erase")->require_option(1);
  whose->add_option("--user", arguments.user, "All of this user's data")->check(kNotEmpty);
  whose->add_option("--thread", arguments.thread, "This thread, and the memories made from it")
      ->check(kNotEmpty);
  app.add_flag("--dry-run", arguments.dry_run, "Only show what would go");
  app.add_flag("-y,--yes", arguments.yes, "Do not ask first");
  add_client(app, arguments.client);
  add_local_settings(app, arguments.settings);
  app.footer(
      "Examples:\n  respool erase --user ada --dry-run\n  respool erase --thread trip --yes --url "
      "http://127.0.0.1:8123");
}

}  // namespace

void add_upkeep_commands(Subcommands& commands) {
  commands.add("erase", describe_erase, erase);
  commands.add("compact", describe_compact, compact);
  commands.add("verify", describe_verify, verify);
  commands.add("backup", describe_backup, backup);
  commands.add("restore", describe_restore, restore);
}

}  // namespace respool::cli
