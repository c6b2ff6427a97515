#pragma once

#include "tests/simulation/clients.h"

namespace respool::simulation {

/// Compares what the engine holds with what the clients were told, and its projections with those that
/// another engine builds from the log. The world must have settled, with no more faults. Throws Broken.
void audit(World& world, const Clients& clients);

}  // namespace respool::simulation
