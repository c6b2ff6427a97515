#pragma once

#include <chrono>
#include <optional>
#include <string>

// When to try a request again.
namespace respool {

/// Whether a reply with this status may be followed by a better one.
bool is_transient(int status);

/// The wait that a reply asks for, given its `retry-after-ms` and `Retry-After` headers (empty if absent).
/// The second holds seconds or a date. What cannot be read asks for nothing.
std::optional<std::chrono::milliseconds> requested_wait(const std::string& retry_after_ms,
                                                        const std::string& retry_after,
                                                        std::chrono::system_clock::time_point now);

/// The wait after `failures` failed attempts: `first`, doubled each time up to 30 s, of which `jitter`
/// (0 to 1) takes away up to half, so that calls which failed together do not come back together.
std::chrono::milliseconds backoff(std::chrono::milliseconds first, int failures, double jitter);

}  // namespace respool
