#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "persistence/data_folder.h"
#include "persistence/journal.h"

namespace respool {

/// Told, on the journal's thread, of each commit: how many records it held, and when it began.
using CommitListener = std::function<void(std::size_t records, std::chrono::steady_clock::time_point began)>;

/// The journal of one machine. A single thread commits whatever queued during its last sync, so that many
/// appends share one. Destroying it first commits what is queued.
Result<std::unique_ptr<Journal>> open_lmdb_journal(const DataFolder& folder, CommitListener on_commit = {});

}  // namespace respool
