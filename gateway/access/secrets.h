#pragma once

#include "gateway/access/caller.h"

// What each role is shown of stored secrets: those in the context of an assistant or a cron, which their runs
// store too, and the URLs of webhooks, which often hold a token.
namespace respool {

/// Service and admin keys do. To them, the functions below give everything as it is.
bool sees_secrets(Role role);

/// A token's user is shown none of the context, which is the operator's.
Json assistant_for(Role role, Json assistant);
Json cron_for(Role role, Json cron);
/// The raw records of a thread or a cron.
Result<JsonText> records_for(Role role, JsonText records);
/// A thread's export. Each secret becomes "[name]", as in the recorded requests, so that it still replays.
Result<std::string> export_for(Role role, std::string exported);

}  // namespace respool
