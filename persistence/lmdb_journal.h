#pragma once

#include <memory>

#include "persistence/data_folder.h"
#include "persistence/journal.h"

namespace respool {

/// The journal of one machine. A single thread commits whatever queued during its last sync, so that many
/// appends share one. Destroying it first commits what is queued.
Result<std::unique_ptr<Journal>> open_lmdb_journal(const DataFolder& folder);

}  // namespace respool
