#pragma once

#include "events/job_calls.h"
#include "memory/commands.h"
#include "persistence/item_queries.h"

namespace respool {

/// Gives each item that `job` changed the value that it had before. A document that has been changed again
/// loses only the job's own fields. Throws `version_conflict` where that would lose a later change.
std::vector<ItemChange> changes_that_undo(const ItemView& view, const JobRecord& job);

}  // namespace respool
