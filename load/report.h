#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace respool::load {

/// The outcome of a load. Rates and latencies are of acknowledged turns, and leave out the reading back.
struct Report {
  std::size_t users = 0;
  std::size_t threads = 0;
  std::size_t turns = 0;  // acknowledged
  double seconds = 0;
  double p50_ms = 0;
  double p99_ms = 0;
  double max_ms = 0;
  std::size_t errors = 0;     // requests that failed or were refused
  std::size_t lost = 0;       // acknowledged turns found missing, doubled or out of order
  std::size_t unchecked = 0;  // acknowledged turns in threads that could not be read back
  std::string first_error;

  void add_error(std::string_view message);
  /// Sets `turns` and the percentiles.
  void set_latencies(std::vector<double> milliseconds);

  double turns_per_second() const { return seconds > 0 ? static_cast<double>(turns) / seconds : 0; }

  /// One object on one line.
  std::string to_json() const;
  /// Lines for a person.
  std::string to_table() const;
};

}  // namespace respool::load
