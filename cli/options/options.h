#pragma once

#include <CLI/CLI.hpp>

#include "cli/commands.h"

// The options and checks that several subcommands share.
namespace respool::cli {

// CLI11 would let "-1" wrap around in an unsigned type, so ranges are checked as signed numbers.
inline CLI::Validator between(std::int64_t lowest, std::int64_t highest) {
  return CLI::Range(lowest, highest).description("");
}

inline const CLI::Validator kPort = between(0, 65535);
inline const CLI::Validator kCount = between(1, 1'000'000'000);
inline const CLI::Validator kShare = CLI::Range(0.0, 1.0).description("");
inline const CLI::Validator kAmount = CLI::Range(0.001, 1e7).description("");
inline const CLI::Validator kAmountOrZero = CLI::Range(0.0, 1e7).description("");
inline const CLI::Validator kNotEmpty(
    [](const std::string& text) { return text.empty() ? "must not be empty" : ""; }, "");

/// An option that names a file or a folder. CLI11's own conversion to a path stops at the first space.
template <class Path>
CLI::Option* add_path(CLI::App& app, const std::string& name, Path& path, const std::string& help) {
  const auto set = [&path](const std::string& text) { path = text; };
  return app.add_option_function<std::string>(name, set, help)->type_name("PATH")->check(kNotEmpty);
}

inline void add_settings(CLI::App& app, SettingsArguments& arguments) {
  add_path(app, "--config", arguments.config, "Settings file (default ./respool.toml, if it exists)");
  add_path(app, "--graphs", arguments.graphs, "Folder of graph files to load");
}

inline void add_client(
    CLI::App& app, ClientArguments& arguments,
    const std::string& data_help = "Data folder to open instead (default ./respool-data)") {
  auto* url =
      app.add_option("--url", arguments.url, "A running server; its key is read from RESPOOL_API_KEY");
  url->check(kNotEmpty);
  add_path(app, "--data", arguments.data, data_help)->excludes(url);
  app.add_option("--space", arguments.space, "The space to work in (default: the key's)")->check(kNotEmpty);
  app.add_option("--as-user", arguments.as_user, "Work in the space of this token's user")->check(kNotEmpty);
  app.add_flag("--json", arguments.json, "Print JSON, one object a line");
}

/// For a client that runs graphs: a running server has its own settings.
inline void add_local_settings(CLI::App& app, SettingsArguments& arguments) {
  add_settings(app, arguments);
  app.get_option("--url")->excludes("--config", "--graphs");
}

inline CLI::Option* add_cluster(CLI::App& app, std::string& database) {
  return app
      .add_option("--cluster", database, "The PostgreSQL that a cluster's nodes share, as postgresql://...")
      ->envname("RESPOOL_CLUSTER")
      ->check(kNotEmpty);
}

}  // namespace respool::cli
