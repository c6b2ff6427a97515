#pragma once

#include "load/results/report.h"
#include "load/scenario.h"

namespace respool::load {

/// Holds the figures against the scenario's thresholds, and notes whatever makes them misleading.
void judge(const Scenario& scenario, Report& report);

}  // namespace respool::load
