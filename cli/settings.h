#pragma once

#include <filesystem>
#include <optional>

#include "cli/log_format.h"
#include "events/fields.h"
#include "gateway/service.h"

namespace respool {

/// The settings, with those that only `respool serve` heeds set apart.
struct ServerSettings {
  ServiceOptions service;      // with no data folder
  std::filesystem::path data;  // empty if none is set
  std::chrono::milliseconds drain{20'000};
  std::optional<cli::LogFormat> log_format;
  cli::LogLevel log_level = cli::LogLevel::info;
  std::size_t memory_limit_bytes = 0;
  std::vector<std::string> near_settings;  // see cli/setting_variables.h
};

/// Reads `config_file`, or ./respool.toml if there is one, with the environment, and loads the graph files in
/// `graphs_dir`. A mistake is reported with its file and line, or its variable. See docs/settings.md.
Result<ServerSettings> load_server_settings(const std::optional<std::filesystem::path>& config_file,
                                            const std::optional<std::filesystem::path>& graphs_dir);

/// The same, for a command that runs graphs itself. It names the data folder too.
Result<ServiceOptions> load_settings(const std::optional<std::filesystem::path>& config_file,
                                     const std::optional<std::filesystem::path>& graphs_dir);

/// Only `data`, so that a command which needs no model needs no model's key either. Empty if it is not set.
Result<std::filesystem::path> load_data_setting();

/// The value of the variable that `key` names. No message quotes that name: people put the key itself there.
std::string read_secret(Fields& table, std::string_view key, bool may_have_openai_key);

}  // namespace respool
