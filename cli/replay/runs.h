#pragma once

#include <functional>

#include "cli/replay/arguments.h"
#include "cli/target.h"

namespace respool::cli {

/// Visits up to `limit` of the runs that match, newest first.
Result<> for_each_run(Target& target, const RunFilter& filter, std::size_t limit,
                      const std::function<void(const Json& run)>& visit);

}  // namespace respool::cli
