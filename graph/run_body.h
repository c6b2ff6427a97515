#pragma once

#include "events/fields.h"
#include "graph/commands.h"

// A run as the Agent Server's clients write it. Requests bring one, and a cron keeps one.
namespace respool {

/// All that says what is to be run, but the input, which can be large and is the caller's to move.
StartRun read_run_fields(Fields& fields);

/// The checkpoint that a body names, as "checkpoint_id" or in a "checkpoint" object.
CheckpointRef read_checkpoint(Fields& fields);
/// A command's "goto".
Destinations read_destinations(Fields& command);
/// A "strategy" of "delete", the default, or "keep_latest".
ExpiryStrategy read_expiry_strategy(Fields& fields);
/// Whether the member is `other` rather than `fallback`.
bool is_chosen(Fields& fields, std::string_view key, const char* fallback, const char* other);

/// Refuses what an assistant or a cron may not keep: too much, or a secret in "config.configurable".
Result<> check_configuration(const Json& stored);
/// `base` with the members of `over` in place of its own. Either may be null.
Json overlaid(Json base, const Json& over);

}  // namespace respool
