#pragma once

#include "actors/upkeep/holdings.h"

// Erasing a subject from the streams; compaction then removes the bytes. The order is first stored, as an
// item in a space of its own, and is the last thing to be erased. So after a crash it is either still there,
// and is carried out again, or has left an erasure for the next compaction. These calls block.
namespace respool {

struct Services;

/// Notes what the erasure of a thread must still know of it once it is gone.
Result<Subject> pin_down(Services& services, const Subject& subject);

/// What an erasure would remove and what it would leave, as docs/erasure.md shows it.
Result<Json> receipt_for(Services& services, const Subject& subject);

Result<> erase_subject(Services& services, const Subject& subject);

/// Carries out the orders that a crash or a failure has left.
Result<> finish_erasures(Services& services);

/// A view of the projections with every write that has been acknowledged.
Result<Transaction> current_rows(Services& services);

/// Leaves in the log what an erasure does, on meeting which every node of a cluster compacts. Blocks.
Result<> erase_nothing(Services& services);

}  // namespace respool
