#pragma once

#include "actors/replay/replays.h"

// Queries of the index of runs, and what they read from the threads that it names. These calls block.
namespace respool {

/// {"runs", "cursor"}. A page may be short and still have a cursor.
Result<JsonText> list_runs_found(Services& services, const RunSearch& search);

/// {"item", "source", "recalled_by"}.
Result<JsonText> describe_memory(Services& services, const std::string& space, const ItemHistory& item,
                                 std::size_t limit);

}  // namespace respool
