#pragma once

#include "cli/commands.h"
#include "load/simulator/simulator.h"

namespace respool::cli {

/// For a simulator on a free loopback port. Fails if the file of replies cannot be used.
Result<load::SimulatorOptions> simulator_options(const SimulatorArguments& arguments);

}  // namespace respool::cli
