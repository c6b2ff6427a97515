#pragma once

#include "cli/commands.h"

// The subcommands that find, read, replay and move what threads have recorded.
namespace respool::cli {

/// Each is empty unless it was given.
struct RunFilter {
  std::string user;
  std::string thread;
  std::string since;  // these three as read_period takes them
  std::string until;
  std::string on;
  std::string text;
  std::string graph;
  std::string graph_version;
  std::string status;
  std::string error;
};

struct RunsArguments {
  ClientArguments client;
  RunFilter filter;
  std::size_t limit = 30;
};
Result<> list_runs(const RunsArguments& arguments);

/// A stored thread, or an exported one.
struct ThreadArguments {
  ClientArguments client;
  std::string thread;  // or a file's name, if it ends in ".jsonl"
  std::optional<std::filesystem::path> file;
};

struct HistoryArguments : ThreadArguments {
  std::size_t limit = 30;
  std::string run;
  bool steps = false;
  bool full = false;
  std::vector<std::string> diff;  // one checkpoint or two
};
Result<> history(const HistoryArguments& arguments);

struct ReplayArguments : ThreadArguments {
  SettingsArguments settings;
  std::string run;
  std::string with_graph;
  std::optional<std::string> context;  // these four are JSON
  std::optional<std::string> secrets;
  std::optional<std::string> update;
  std::optional<std::string> resume;
  bool step = false;
  bool keep_going = false;
  bool full = false;

  bool live = false;
  std::string from;
  std::string model;
  std::vector<std::string> allow;

  bool all = false;
  RunFilter filter;
  std::size_t jobs = 8;
  std::optional<std::filesystem::path> junit;
  bool allow_skipped = false;
};
Result<> replay(const ReplayArguments& arguments);
Result<> replay_all(const ReplayArguments& arguments);

struct ExportArguments {
  ClientArguments client;
  SettingsArguments settings;  // for `user_namespaces`
  std::string thread;
  std::string user;  // in place of a thread
  std::optional<std::filesystem::path> output;
};
Result<> export_thread(const ExportArguments& arguments);

struct ImportArguments {
  ClientArguments client;
  SettingsArguments settings;
  std::filesystem::path file;
  std::string thread;  // empty for the export's own
};
Result<> import_file(const ImportArguments& arguments);

Result<> store_trace(const StoreArguments& arguments);

}  // namespace respool::cli
