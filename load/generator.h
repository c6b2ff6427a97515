#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "http/client.h"
#include "load/results/report.h"
#include "load/scenario.h"
#include "load/workload.h"

namespace respool::load {

struct LoadOptions {
  bool keeps_data = false;  // rather than removing what it wrote
  std::optional<std::filesystem::path> acks;
  /// Once true, no further turn starts. A signal handler may set it.
  const std::atomic<bool>* stop = nullptr;
  /// Told, a few times a second at most, what is going on.
  std::function<void(std::string_view line)> show_progress = [](std::string_view) {};

  bool is_stopped() const { return stop != nullptr && *stop; }
};

/// Plays the scenario as new users on new threads, reads back what they wrote, removes it, and judges the
/// outcome. What the server does wrong is in the report; an error means that the load could not be played.
Result<Report> run_load(http::Client& client, const Scenario& scenario, const Workload& workload,
                        const LoadOptions& options);

}  // namespace respool::load
