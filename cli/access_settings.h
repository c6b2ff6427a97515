#pragma once

#include <filesystem>

#include "events/fields.h"
#include "gateway/service.h"

namespace respool {

/// As a browser writes them: in lower case, with no path.
std::vector<std::string> read_origins(Fields& table, std::string_view key);

/// Reads `cors_origins`, `[tokens]` and `[limits]`. Files are found from `folder`.
void read_access(Fields& top, const std::filesystem::path& folder, ServiceOptions& options);

}  // namespace respool
