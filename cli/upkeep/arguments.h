#pragma once

#include "cli/commands.h"

// The subcommands that look after a data folder, with their arguments.
namespace respool::cli {

Result<> compact(const ClientArguments& arguments);

struct VerifyArguments {
  ClientArguments client;
  bool repair = false;
};
Result<> verify(const VerifyArguments& arguments);

struct BackupArguments {
  ClientArguments client;
  std::filesystem::path folder;  // of the backup
};
Result<> backup(const BackupArguments& arguments);
Result<> restore(const BackupArguments& arguments);

struct ClusterImportArguments {
  std::optional<std::filesystem::path> data;
  std::string cluster;
};
Result<> cluster_import(const ClusterImportArguments& arguments);
Result<> cluster_status(const ClientArguments& arguments);

/// One of `user` and `thread` is set.
struct EraseArguments {
  ClientArguments client;
  SettingsArguments settings;  // for `user_namespaces`
  std::string user;
  std::string thread;
  bool dry_run = false;
  bool yes = false;
};
Result<> erase(const EraseArguments& arguments);

}  // namespace respool::cli
