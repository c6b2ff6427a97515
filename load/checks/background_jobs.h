#pragma once

#include "http/client.h"
#include "load/results/report.h"
#include "load/user.h"

namespace respool::load {

/// Waits, for two minutes at most, until Respool has no job left in the users' namespaces, and counts
/// those that failed in the background as errors. Another server has no such jobs to ask for.
void await_jobs(http::Client& client, const Population& population, Report& report);

}  // namespace respool::load
