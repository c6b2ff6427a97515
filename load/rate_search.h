#pragma once

#include "load/generator.h"

namespace respool::load {

/// Finds the highest fixed rate, to within 5%, at which the server keeps up and meets the scenario's
/// thresholds. It doubles or halves the scenario's rate, then bisects. Gives the report of the best trial,
/// with a list of them all; or of the last, if none passed or one lost data.
Result<Report> find_highest_rate(http::Client& client, Scenario scenario, const Workload& workload,
                                 const LoadOptions& options);

}  // namespace respool::load
