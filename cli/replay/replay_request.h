#pragma once

#include "cli/replay/arguments.h"
#include "events/json.h"

namespace respool::cli {

/// What replays and forks have in common: the graph to use, the context and the secrets.
Result<Json> replay_request(const ReplayArguments& arguments);

/// An option's JSON, or that of the file that it names as "@FILE".
Result<Json> json_option(std::string_view option, const std::string& given);

}  // namespace respool::cli
