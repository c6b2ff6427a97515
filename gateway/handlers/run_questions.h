#pragma once

#include "gateway/handlers/inquiry.h"

// Every way of making a run asks the same: `threads.create_run`, `assistants.read` unless the assistant is a
// graph's own, and `threads.create` if the run may make its thread.
namespace respool {

/// `thread_id` is null for a run that gets a thread of its own. Once it is granted, `run` has its user in its
/// config, and the metadata of a new thread in "thread_metadata".
Result<> ask_to_run(Inquiry& inquiry, Json& run, const Json& thread_id);

/// Asks `crons.<action>` of the exchange's body, and then whether its user may make its runs.
Result<> ask_to_schedule(Inquiry& inquiry, const std::string& action, const Json& cron_id,
                         const Json& thread_id);

}  // namespace respool
