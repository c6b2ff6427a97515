#pragma once

#include <filesystem>

#include "events/error.h"

namespace respool::postgres {

/// Makes the log of a single server's folder, or of a backup, that of a cluster which has no data and no
/// running node yet. Positions stay as they are, and so does the folder. It is all or nothing, and blocks.
/// Returns the number of records.
Result<std::uint64_t> import_folder(const std::filesystem::path& folder, const std::string& address);

}  // namespace respool::postgres
