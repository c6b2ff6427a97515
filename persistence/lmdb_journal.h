#pragma once

#include "persistence/data_folder.h"
#include "persistence/log_file.h"

namespace respool {

/// The journal of one machine. A single thread commits whatever queued during its last sync, so that many
/// appends share one. Destroying it first commits what is queued.
Result<std::unique_ptr<Journal>> open_lmdb_journal(const DataFolder& folder, CommitListener on_commit = {});

}  // namespace respool
