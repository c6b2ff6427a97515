#pragma once

#include "cli/settings.h"

namespace respool {

/// Reads the address, the data folder, the drain, `[log]` and the memory budgets; see docs/operations.md.
/// A relative path starts at `folder`.
ServerSettings read_operation(Fields& top, const std::filesystem::path& folder);

}  // namespace respool
