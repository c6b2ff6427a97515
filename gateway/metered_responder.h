#pragma once

#include <string_view>

#include "actors/metrics.h"
#include "http/server.h"

namespace respool {

/// Passes everything on to `responder`, and counts the request when its answer ends. `method` and `route`
/// must outlive it.
http::ResponderPtr metered(http::ResponderPtr responder, Metrics& metrics, std::string_view method,
                           std::string_view route);

}  // namespace respool
