#pragma once

#include <stop_token>

#include "persistence/database.h"
#include "persistence/verification.h"

namespace respool::log_tables {

/// Checks every record's checksum, that each follows its stream's previous one, and that the heads and the
/// due table agree with them. Appends may go on, but no compaction. Throws if LMDB's own pages are damaged.
Verification check_log(const Database& log, const std::stop_token& stop);

}  // namespace respool::log_tables
