#pragma once

#include "events/time.h"

namespace respool::simulation {

/// Sets the system's clock wrong by `error`, for all of our code in this program.
void set_clock_error(Duration error);

}  // namespace respool::simulation
