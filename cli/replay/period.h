#pragma once

#include "cli/replay/arguments.h"
#include "events/json.h"

namespace respool::cli {

/// The filter's times as {"since", "until"}, each only if it is bounded. A time is one with a zone, a local
/// date with an optional time of day, an age such as "36h" or "7d", or "today", "yesterday" or the last
/// "tuesday" before today.
Result<Json> read_period(const RunFilter& filter);

}  // namespace respool::cli
