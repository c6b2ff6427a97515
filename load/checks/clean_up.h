#pragma once

#include "http/client.h"
#include "load/results/report.h"
#include "load/user.h"

namespace respool::load {

/// Deletes the users' threads, but for those with a loss, which are evidence. Unless the scenario only ran
/// `echo`, it also deletes every item in a namespace that names one of the users, whoever wrote it. What it
/// cannot delete is noted in the report.
void clean_up(http::Client& client, const Scenario& scenario, const Population& population, Report& report);

}  // namespace respool::load
