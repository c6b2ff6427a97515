#pragma once

#include <filesystem>

#include "events/fields.h"
#include "gateway/service.h"

namespace respool {

/// Reads `cors_origins`, `[tokens]` and `[limits]`. Files are found from `folder`.
void read_access(Fields& top, const std::filesystem::path& folder, ServiceOptions& options);

}  // namespace respool
