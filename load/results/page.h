#pragma once

#include <string>

#include "load/results/report.h"

namespace respool::load {

/// One HTML page that has no script and loads nothing.
std::string to_page(const Report& report);

}  // namespace respool::load
