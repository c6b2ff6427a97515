#pragma once

#include <filesystem>
#include <optional>

#include "events/fields.h"
#include "gateway/service.h"

namespace respool {

/// Reads `config_file`, or ./respool.toml if there is one, fills what it leaves out from the environment,
/// and loads the graph files in `graphs_dir`. A mistake is reported with its file and line. The host, the
/// port and the data folder keep their defaults, for the command line to set. See docs/settings.md.
Result<ServiceOptions> load_settings(const std::optional<std::filesystem::path>& config_file,
                                     const std::optional<std::filesystem::path>& graphs_dir);

/// The value of the variable that `key` names. No message quotes that name: people put the key itself there.
std::string read_secret(Fields& table, std::string_view key, bool may_have_openai_key);

}  // namespace respool
