#pragma once

#include <chrono>
#include <string>

namespace respool {

using Duration = std::chrono::microseconds;
using Time = std::chrono::sys_time<Duration>;

inline Time system_time() { return std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now()); }

inline Duration from_seconds(double seconds) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
}

/// Such as "2027-01-02T12:00:00.000000+00:00".
std::string iso_time(Time time);

}  // namespace respool
