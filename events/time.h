#pragma once

#include <chrono>
#include <string>

#include "events/error.h"

namespace respool {

using Duration = std::chrono::microseconds;
using Time = std::chrono::sys_time<Duration>;

inline Time system_time() { return std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now()); }

inline Duration from_seconds(double seconds) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
}

/// Such as "2027-01-02T12:00:00.000000+00:00".
std::string iso_time(Time time);

/// Reads an RFC 3339 time. One with no zone is refused, since it could mean any of several.
Result<Time> parse_time(std::string_view text);

}  // namespace respool
