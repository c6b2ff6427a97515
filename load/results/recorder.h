#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "load/clock.h"
#include "load/results/report.h"
#include "load/scenario.h"

namespace respool::load {

struct Timing {
  Clock::time_point intended;
  Clock::time_point sent;
  std::optional<Clock::time_point> first_token;
  Clock::time_point finished;
};

/// Gathers the turns of the timed part into a report. Use it on the thread that plays them.
class Recorder {
 public:
  Recorder(const Scenario& scenario, Report& report)
      : mix_(scenario.mix), report_(report), by_activity_(mix_.size()) {}

  void start(Clock::time_point now);
  /// `activity` is one of the scenario's. `failure` is empty for an acknowledged turn.
  void add(const Activity& activity, const Timing& timing, std::string_view failure);
  void note_lag(Clock::duration lag) { lag_.add(in_milliseconds(lag)); }
  void note_held_back() { ++report_.generator.held_back; }
  const Window& close_window(Clock::time_point now, std::size_t unanswered);
  void finish();

 private:
  struct Counter {
    Histogram latency;
    Histogram first_token;
    std::size_t errors = 0;

    Tally tally() const;
  };

  const std::vector<Activity>& mix_;
  Report& report_;
  Counter total_;
  Counter window_;
  std::vector<Counter> by_activity_;
  Histogram lag_;
  Histogram delay_;
  Clock::time_point start_;
  Clock::time_point window_start_;
  double cpu_seconds_at_start_ = 0;
};

}  // namespace respool::load
