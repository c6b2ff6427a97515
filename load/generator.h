#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "http/client.h"
#include "load/report.h"
#include "load/workload.h"

namespace respool::load {

inline constexpr std::size_t kUnlimited = SIZE_MAX;

struct LoadOptions {
  std::size_t concurrency = kUnlimited;  // users at once; the others wait for one of them to finish
  std::size_t turns_per_thread = kUnlimited;
  std::string graph = "echo";
  std::string stream_mode;  // empty to wait for each run instead
  std::optional<std::filesystem::path> acks;
  /// Once true, no further turn starts. A signal handler may set it.
  const std::atomic<bool>* stop = nullptr;
};

/// Plays the workload on new threads, then reads each back. The loop is closed: a user sends a turn when
/// the last one is answered. A user goes on after a refusal, and stops when the connection fails.
/// Fails only if the file of acknowledgements cannot be written.
Result<Report> run_load(http::Client& client, const Workload& workload, const LoadOptions& options);

}  // namespace respool::load
