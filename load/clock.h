#pragma once

#include <chrono>

namespace respool::load {

using Clock = std::chrono::steady_clock;

inline double in_seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }
inline double in_milliseconds(Clock::duration time) { return 1000 * in_seconds(time); }

}  // namespace respool::load
